package io.limiter.sample;

import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** Stands in for the table of API keys. */
@Component
public class Customers {

    private static final Map<String, Customer> BY_API_KEY = Map.of("pro-key", new Customer("customer-1", "pro"));

    public record Customer(String id, String plan) {}

    /** Null for a key that is missing or made up, so that inventing keys earns no fresh counters. */
    public @Nullable Customer of(@Nullable String apiKey) {
        return apiKey == null ? null : BY_API_KEY.get(apiKey);
    }
}
