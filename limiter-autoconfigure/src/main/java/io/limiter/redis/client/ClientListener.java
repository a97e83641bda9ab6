package io.limiter.redis.client;

import java.util.Set;

/** Hears what a client does. Its methods must not block. */
public interface ClientListener {

    /** A batch of so many operations was answered after so long. */
    default void onBatch(int operations, long nanos) {}

    /** An operation of this owner was shed, or ran out of time behind others. */
    default void onShed(String owner) {}

    /** The faults have changed. These are all that there are now. */
    default void onFaults(Set<Fault> faults) {}
}
