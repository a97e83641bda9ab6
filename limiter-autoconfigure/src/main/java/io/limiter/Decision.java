package io.limiter;

import java.time.Duration;

/** The answer of one limit to one call. */
public interface Decision {

    /** The {@link #retryAfter()} of a call that no wait can help: its cost is above all that the limit ever holds. */
    Duration NEVER = Duration.ofMillis(Long.MAX_VALUE);

    /** Whether the call may run. */
    boolean allowed();

    /** {@link #allowed()}, as a bean property. WebFlux writes a type as JSON only if it has one. */
    default boolean isAllowed() {
        return allowed();
    }

    /** Permits left for this key. */
    long remaining();

    /** How long until the same call could pass: zero when allowed, {@link #NEVER} when waiting cannot help. */
    Duration retryAfter();

    /** How long until this key has all its permits again. */
    Duration resetAfter();

    /** The limit that decided. */
    RateLimit limit();

    /** The max that applied: the plan's, or the limit's own. */
    long max();

    /** The key, as it is written in Redis: escaped, and hashed if long. */
    String key();

    /** How the decision came about. */
    Outcome outcome();

    /** How a decision came about. */
    enum Outcome {
        /** The limit had room. */
        ALLOWED,
        /** The limit had no room. */
        REFUSED,
        /** The limit had no room, but is in shadow mode and let the call pass. */
        SHADOW,
        /** The counter was out of reach, and the limit's {@link OnOutage} policy decided. */
        OUTAGE
    }
}
