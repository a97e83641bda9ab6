package io.limiter.limits;

import io.limiter.RateLimitOverrides;
import io.limiter.limits.OverrideTable.Target;
import java.util.function.LongSupplier;

/** Keeps overrides in this instance's table alone, for {@code limiter.store=memory}. */
public final class LocalOverrideStore implements OverrideStore {

    private final OverrideTable table;
    private final LongSupplier clock;

    public LocalOverrideStore(OverrideTable table, LongSupplier clock) {
        this.table = table;
        this.clock = clock;
    }

    @Override
    public synchronized boolean put(Target target, long max, long millis) {
        if (!has(target) && isFull()) {
            table.prune();
            if (isFull()) {
                return false;
            }
        }
        table.put(target, ActiveOverride.lasting(max, millis, clock));
        return true;
    }

    @Override
    public synchronized boolean remove(Target target) {
        boolean had = has(target);
        table.remove(target);
        return had;
    }

    private boolean has(Target target) {
        return table.find(target.limit(), target.key()) != null;
    }

    private boolean isFull() {
        return table.size() >= RateLimitOverrides.MOST_OVERRIDES;
    }
}
