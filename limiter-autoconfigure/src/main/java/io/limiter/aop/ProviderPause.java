package io.limiter.aop;

import feign.FeignException;
import feign.Response;
import io.limiter.engine.Enforcer;
import io.limiter.engine.Permit;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.ResponseEntity;
import org.springframework.util.ClassUtils;
import org.springframework.web.client.RestClientResponseException;
import org.springframework.web.reactive.function.client.WebClientResponseException;

/** Pauses the keys of a call's outbound limits when the provider answers 429 with {@code Retry-After}. */
final class ProviderPause {

    private static final int TOO_MANY_REQUESTS = 429;
    private static final CompletableFuture<Void> DONE = CompletableFuture.completedFuture(null);
    private static final boolean SPRING_WEB = isPresent("org.springframework.web.client.RestClientResponseException");
    private static final boolean WEB_CLIENT = isPresent("org.springframework.web.reactive.function.client.WebClient");
    private static final boolean FEIGN = isPresent("feign.FeignException");

    private ProviderPause() {}

    /** {@code outcome} is the call's result or failure. The future completes once the pause is in force. */
    static CompletableFuture<?> apply(Enforcer enforcer, List<Permit> permits, @Nullable Object outcome) {
        CompletableFuture<?> paused = DONE;
        for (Permit permit : permits) {
            Duration wait = permit.limit().outbound() ? askedFor(outcome) : null;
            if (wait != null) {
                paused = CompletableFuture.allOf(paused, enforcer.pause(permit, wait));
            }
        }
        return paused;
    }

    private static @Nullable Duration askedFor(@Nullable Object outcome) {
        Stream<?> carriers = outcome instanceof Throwable failure ? Causes.of(failure) : Stream.ofNullable(outcome);
        return carriers.map(ProviderPause::replyIn)
                .filter(reply -> reply != null && reply.status == TOO_MANY_REQUESTS)
                .map(reply -> RetryAfter.parse(
                        reply.headers.apply("Retry-After"), reply.headers.apply("Date"), Instant.now()))
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
    }

    // Each library's types are touched only where it is present.
    private static @Nullable Reply replyIn(@Nullable Object outcome) {
        if (SPRING_WEB && outcome instanceof ResponseEntity<?> entity) {
            return Reply.of(entity.getStatusCode(), entity.getHeaders());
        } else if (SPRING_WEB && outcome instanceof RestClientResponseException failure) {
            return Reply.of(failure.getStatusCode(), failure.getResponseHeaders());
        } else if (WEB_CLIENT && outcome instanceof WebClientResponseException failure) {
            return Reply.of(failure.getStatusCode(), failure.getHeaders());
        } else if (FEIGN && outcome instanceof FeignException failure) {
            return Reply.of(failure.status(), failure.responseHeaders());
        } else if (FEIGN && outcome instanceof Response response) {
            return Reply.of(response.status(), response.headers());
        }
        return null;
    }

    private static boolean isPresent(String type) {
        return ClassUtils.isPresent(type, ProviderPause.class.getClassLoader());
    }

    /** A provider's answer. {@code headers} gives the first value of a name. */
    private record Reply(int status, Function<String, @Nullable String> headers) {

        static Reply of(HttpStatusCode status, @Nullable HttpHeaders headers) {
            return new Reply(status.value(), name -> headers == null ? null : headers.getFirst(name));
        }

        static Reply of(int status, Map<String, Collection<String>> headers) {
            return new Reply(
                    status,
                    name -> headers.entrySet().stream()
                            .filter(header -> name.equalsIgnoreCase(header.getKey()))
                            .flatMap(header -> header.getValue().stream())
                            .findFirst()
                            .orElse(null));
        }
    }
}
