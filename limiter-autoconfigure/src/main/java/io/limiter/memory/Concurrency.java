package io.limiter.memory;

import io.limiter.RateLimit;
import io.limiter.spi.Claim;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;

/** At most max permits are held at once. A grant lapses one lease after it was made or last renewed. */
final class Concurrency extends Counter {

    private static final long RETRY_MILLIS = 1000;

    private final Map<Long, Grant> byStamp = new HashMap<>();
    private final NavigableSet<Grant> byEnd =
            new TreeSet<>(Comparator.comparingLong(Grant::endsMillis).thenComparingLong(Grant::stamp));
    private long used;
    private long lastStamp;

    private record Grant(long stamp, long permits, long endsMillis) {}

    Concurrency(RateLimit limit) {
        super(limit);
    }

    @Override
    public long used(Claim claim, long now) {
        while (!byEnd.isEmpty() && byEnd.first().endsMillis <= now / 1000) {
            remove(byEnd.first().stamp);
        }
        return used;
    }

    @Override
    public long take(Claim claim, long permits, long now) {
        lastStamp = Math.max(now, lastStamp + 1);
        hold(claim, permits, lastStamp, now);
        return lastStamp;
    }

    @Override
    public void give(Claim claim, long permits, long stamp, long now) {
        remove(stamp);
    }

    @Override
    public void resume(Claim claim, long used, long since, long at, long resetAt) {
        take(claim, used, at);
    }

    @Override
    long waitMillis(Claim claim, long permits, long now) {
        return used(claim, now) + permits <= claim.capacity() ? 0 : RETRY_MILLIS;
    }

    /** Makes or renews the grant of this stamp. */
    void hold(Claim claim, long permits, long stamp, long now) {
        remove(stamp);
        Grant grant = new Grant(stamp, permits, claim.limit().window().endMillis(now / 1000));
        byStamp.put(stamp, grant);
        byEnd.add(grant);
        used += permits;
    }

    private void remove(long stamp) {
        Grant grant = byStamp.remove(stamp);
        if (grant != null) {
            byEnd.remove(grant);
            used -= grant.permits;
        }
    }
}
