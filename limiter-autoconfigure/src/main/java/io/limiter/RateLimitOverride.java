package io.limiter;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A max that takes the place of the configured one for a time.
 *
 * @param limit the limit's name
 * @param key whose max it is; null for the base max of the whole limit
 * @param max permits per window; 0 is a ban
 * @param expiresAt when it ends
 */
public record RateLimitOverride(String limit, @Nullable StoredKey key, long max, Instant expiresAt) {}
