package io.limiter;

/** What decides a call while Redis gives no answer. */
public enum OnOutage {
    /** No choice of its own: {@link #DENY} for a {@link Charge#ON_SUCCESS} limit, else {@code limiter.on-outage}. */
    DEFAULT,
    /** Each instance enforces the limit in its own memory. */
    LOCAL,
    /** The call fails with {@link RateLimiterUnavailableException}. */
    DENY,
    /** The call runs. */
    ALLOW
}
