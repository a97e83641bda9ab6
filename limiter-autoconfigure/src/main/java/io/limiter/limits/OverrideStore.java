package io.limiter.limits;

import io.limiter.limits.OverrideTable.Target;

/** Where overrides are kept. A store keeps the {@link OverrideTable} in step, and each method blocks until it has. */
public interface OverrideStore {

    /** Returns false, and changes nothing, if there is no room for one more. */
    boolean put(Target target, long max, long millis);

    /** Returns whether one was in force. */
    boolean remove(Target target);
}
