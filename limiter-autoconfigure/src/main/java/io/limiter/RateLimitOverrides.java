package io.limiter;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Raises, lowers and bans, on every instance of the application. A change holds on this instance when the method
 * returns, and on the others within a second. Each change is logged.
 *
 * <p>The methods that change something block until Redis has answered, and throw {@link
 * RateLimiterUnavailableException} if it does not. A mistake is an {@link IllegalArgumentException}, and changes nothing.
 */
public interface RateLimitOverrides {

    /** How many overrides an application may have at once. */
    int MOST_OVERRIDES = 100_000;

    /**
     * Sets an override, in place of any that the key has.
     *
     * @param key as the limit's calls give it; its override wins over plans and {@code maxFrom}. Null sets the base max
     *     of the whole limit, which those still win over.
     * @param max permits per window; 0 is a ban
     * @param duration from 1 ms to 3650 days
     */
    RateLimitOverride set(String name, @Nullable Object key, long max, Duration duration);

    /** Ends the override of a key, or with a null key that of the whole limit. Returns whether there was one. */
    boolean remove(String name, @Nullable Object key);

    /** A limit's overrides, as this instance knows them: that of the whole limit first, then the soonest to end. */
    List<RateLimitOverride> list(String name);

    /** The overrides of all limits, by limit. */
    List<RateLimitOverride> list();
}
