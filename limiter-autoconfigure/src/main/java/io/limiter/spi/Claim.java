package io.limiter.spi;

import io.limiter.RateLimit;

/**
 * A request for permits from one counter. The limit's name, its window and the key identify the counter.
 *
 * @param limit the limit's settings
 * @param key whose permits these are: at most 60 ASCII characters, with no braces, spaces or control characters
 * @param max permits per window under the caller's plan; at least 1 when a strategy is asked to acquire
 * @param cost permits wanted; from 0 to {@link #capacity()} when a strategy is asked to acquire
 */
public record Claim(RateLimit limit, String key, long max, long cost) {

    /** The most permits that the counter holds at once: the burst if there is one, else the max. */
    public long capacity() {
        Long burst = limit.burst();
        return burst == null || max == 0 ? max : burst;
    }

    /** A claim on the same counter for another number of permits. */
    public Claim withCost(long permits) {
        return new Claim(limit, key, max, permits);
    }
}
