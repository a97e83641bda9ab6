package io.limiter;

import java.time.Duration;

/** The bean that holds the counters when {@code limiter.store} is {@code memory}, for an application's own tests. */
public interface InMemoryCounters {

    /** Gives every key of every limit all its permits again. */
    void clear();

    /**
     * Moves the counters' clock forward, as if this much time had passed. The clock also keeps running by itself.
     *
     * @throws IllegalArgumentException if the duration is negative
     */
    void advance(Duration duration);
}
