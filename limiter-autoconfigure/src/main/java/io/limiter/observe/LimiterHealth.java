package io.limiter.observe;

import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/**
 * The limiter's health, for either generation of Boot's health API. Boot leaves a status that it does not know out of
 * the overall one, so {@code DEGRADED} shows without taking the application out of service.
 */
public record LimiterHealth(Supplier<List<String>> faults) {

    private <T> T report(BiFunction<String, Map<String, Object>, T> health) {
        List<String> current = faults.get();
        return current.isEmpty() ? health.apply("UP", Map.of()) : health.apply("DEGRADED", Map.of("faults", current));
    }

    /** For Boot 3. */
    public record Boot3(LimiterHealth limiter) implements org.springframework.boot.actuate.health.HealthIndicator {

        @Override
        public org.springframework.boot.actuate.health.Health health() {
            return limiter.report((status, details) -> org.springframework.boot.actuate.health.Health.status(status)
                    .withDetails(details)
                    .build());
        }
    }

    /** For Boot 4. */
    public record Boot4(LimiterHealth limiter) implements org.springframework.boot.health.contributor.HealthIndicator {

        @Override
        public org.springframework.boot.health.contributor.Health health() {
            return limiter.report((status, details) -> org.springframework.boot.health.contributor.Health.status(status)
                    .withDetails(details)
                    .build());
        }
    }
}
