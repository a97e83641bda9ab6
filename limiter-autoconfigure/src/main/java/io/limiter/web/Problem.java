package io.limiter.web;

import io.limiter.Decision;
import io.limiter.RateLimit;
import io.limiter.RateLimitExceededException;
import io.limiter.RateLimiterUnavailableException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.json.JsonWriter;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.http.HttpStatus;
import org.springframework.util.ConcurrentLruCache;
import org.springframework.web.ErrorResponse;
import org.springframework.web.bind.annotation.ResponseStatus;

/** The response to a call that the limiter turned away. */
public final class Problem {

    /** A chain of causes may be a circle. */
    private static final int MOST_WRAPPERS = 32;

    private static final ConcurrentLruCache<String, byte[]> REFUSALS =
            new ConcurrentLruCache<>(1024, message -> json(HttpStatus.TOO_MANY_REQUESTS, message));

    private final RuntimeException exception;
    private final @Nullable Decision decision;

    private Problem(RuntimeException exception) {
        this.exception = exception;
        this.decision = exception instanceof RateLimitExceededException refusal ? refusal.decision() : null;
    }

    /** Null unless the failure is the limiter's, or wraps one of the limiter's and names no status of its own. */
    public static @Nullable Problem of(@Nullable Throwable failure) {
        Throwable cause = failure;
        for (int i = 0; cause != null && i < MOST_WRAPPERS; i++) {
            if (cause instanceof RateLimitExceededException || cause instanceof RateLimiterUnavailableException) {
                return new Problem((RuntimeException) cause);
            }
            if (cause instanceof ErrorResponse
                    || AnnotatedElementUtils.hasAnnotation(cause.getClass(), ResponseStatus.class)) {
                return null;
            }
            cause = cause.getCause();
        }
        return null;
    }

    /** The status of a refusal by this limit. An outbound limit's is no fault of the caller's. */
    public static HttpStatus statusOf(RateLimit limit) {
        return limit.outbound() ? HttpStatus.SERVICE_UNAVAILABLE : HttpStatus.TOO_MANY_REQUESTS;
    }

    public RuntimeException exception() {
        return exception;
    }

    /** Null if the limit could not be checked. */
    public @Nullable Decision decision() {
        return decision;
    }

    public HttpStatus status() {
        return decision == null ? HttpStatus.SERVICE_UNAVAILABLE : statusOf(decision.limit());
    }

    /** The status to send when the application's handler chose this one. Its usual 429 does not fit an outbound limit. */
    public int statusInPlaceOf(int chosen) {
        return decision != null && chosen == HttpStatus.TOO_MANY_REQUESTS.value() ? status().value() : chosen;
    }

    /** Null when waiting cannot help. */
    public @Nullable Long retryAfterSeconds() {
        Duration wait = decision == null ? Duration.ofSeconds(1) : decision.retryAfter();
        return wait.equals(Decision.NEVER) ? null : CountHeaders.seconds(wait);
    }

    /** The text for the client. */
    public String detail() {
        return decision == null
                ? "The rate limit cannot be checked. Try again later."
                : String.valueOf(exception.getMessage());
    }

    /** The body, as {@code application/problem+json}. */
    public byte[] json() {
        return status() == HttpStatus.TOO_MANY_REQUESTS ? REFUSALS.get(detail()) : json(status(), detail());
    }

    /** This problem with its {@code {code}} message resolved. */
    public Problem in(Messages messages, Supplier<Locale> locale) {
        return decision != null && Messages.isCode(detail())
                ? new Problem(new RateLimitExceededException(decision, messages.resolve(detail(), locale.get())))
                : this;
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
