package io.limiter;

/** The bean that holds the counters when {@code limiter.store} is {@code memory}, for an application's own tests. */
public interface InMemoryCounters {

    /** Gives every key of every limit all its permits again. */
    void clear();
}
