package io.limiter.web;

import io.limiter.Decision;
import io.limiter.RateLimitExceededException;
import io.limiter.RateLimiterUnavailableException;
import io.limiter.expression.Request;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.json.JsonWriter;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.util.ConcurrentLruCache;

/** The response to a call that the limiter turned away. */
public final class Problem {

    private static final ConcurrentLruCache<String, byte[]> REFUSALS =
            new ConcurrentLruCache<>(1024, message -> json(HttpStatus.TOO_MANY_REQUESTS, message));
    private static final byte[] UNAVAILABLE =
            json(HttpStatus.SERVICE_UNAVAILABLE, "The rate limit cannot be checked. Try again later.");

    private final RuntimeException exception;

    private Problem(RuntimeException exception) {
        this.exception = exception;
    }

    /** Null if the failure is not the limiter's. */
    public static @Nullable Problem of(@Nullable Throwable failure) {
        if (failure instanceof CompletionException || failure instanceof ExecutionException) {
            return of(failure.getCause());
        }
        return failure instanceof RateLimitExceededException || failure instanceof RateLimiterUnavailableException
                ? new Problem((RuntimeException) failure)
                : null;
    }

    public RuntimeException exception() {
        return exception;
    }

    public int status() {
        return (exception instanceof RateLimitExceededException
                        ? HttpStatus.TOO_MANY_REQUESTS
                        : HttpStatus.SERVICE_UNAVAILABLE)
                .value();
    }

    /** Sets the headers, and returns the body. */
    public byte[] write(Request request, BiConsumer<String, String> header) {
        header.accept(HttpHeaders.CONTENT_TYPE, MediaType.APPLICATION_PROBLEM_JSON_VALUE);
        if (!(exception instanceof RateLimitExceededException refusal)) {
            header.accept(HttpHeaders.RETRY_AFTER, "1");
            return UNAVAILABLE;
        }
        request.show(List.of(refusal.decision()));
        Duration wait = refusal.decision().retryAfter();
        if (!wait.equals(Decision.NEVER)) {
            header.accept(HttpHeaders.RETRY_AFTER, Long.toString(CountHeaders.seconds(wait)));
        }
        return REFUSALS.get(String.valueOf(refusal.getMessage()));
    }

    private static byte[] json(HttpStatus status, String detail) {
        Map<String, Object> problem = new LinkedHashMap<>();
        problem.put("type", "about:blank");
        problem.put("title", status.getReasonPhrase());
        problem.put("status", status.value());
        problem.put("detail", detail);
        return JsonWriter.standard().write(problem).toByteArray();
    }
}
