package io.limiter.limits;

import java.util.function.LongSupplier;

/**
 * An override that this instance knows of.
 *
 * @param endMicros when it ends, by the clock
 * @param clock microseconds since the epoch
 */
public record ActiveOverride(long max, long endMicros, LongSupplier clock) {

    /** One that starts now. */
    public static ActiveOverride lasting(long max, long millis, LongSupplier clock) {
        return new ActiveOverride(max, clock.getAsLong() + millis * 1000, clock);
    }

    /** Rounded up, and at least 1, so that it can serve as a refusal's wait. */
    public long millisLeft() {
        return Math.max(1, (endMicros - clock.getAsLong() + 999) / 1000);
    }

    boolean hasEnded() {
        return clock.getAsLong() >= endMicros;
    }
}
