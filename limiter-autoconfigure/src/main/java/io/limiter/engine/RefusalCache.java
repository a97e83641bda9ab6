package io.limiter.engine;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.limiter.limits.ActiveLimit;
import io.limiter.limits.Trait;
import io.limiter.memory.Ticker;
import io.limiter.spi.Count;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/** Remembers exhausted counters for a moment, so that a flood on one of them is refused without Redis. */
final class RefusalCache {

    private static final int STRIPES = 1024;

    private final Cache<CounterId, Refusal> refusals;
    private final long ttlMicros;
    private final Ticker ticker;

    /**
     * Counts refunds and resets, by stripe of counters. A refusal that was on its way while one happened may already be
     * wrong, and is recognised by an older count.
     */
    private final AtomicLongArray changes = new AtomicLongArray(STRIPES);

    private record Refusal(
            ActiveLimit limit,
            long max,
            long cost,
            Count count,
            long heardAt,
            long freshUntil,
            long changes,
            AtomicBoolean renewing) {

        boolean isAbout(Permit permit) {
            return limit == permit.limit && max == permit.claim.max();
        }

        long millisSince(long now) {
            return (now - heardAt) / 1000;
        }

        Count at(long now) {
            long past = millisSince(now);
            return new Count(
                    false,
                    count.remaining(),
                    Math.max(1, count.retryMillis() - past),
                    Math.max(0, count.resetMillis() - past),
                    0);
        }
    }

    RefusalCache(Duration ttl, int size, Ticker ticker) {
        this.ttlMicros = ttl.toNanos() / 1000;
        this.ticker = ticker;
        this.refusals =
                Caffeine.newBuilder().maximumSize(size).executor(Runnable::run).build();
    }

    /** Read before asking Redis, and kept in the permit for {@link #learn}. */
    long changes(CounterId counter) {
        return changes.get(stripe(counter));
    }

    /** Refuses the call if one of its limits bans the key or has just refused the same cost, and tells whether it did. */
    boolean refuse(List<Permit> permits, long now) {
        for (int i = 0; i < permits.size(); i++) {
            Permit permit = permits.get(i);
            Refusal fresh = fresh(permit, now);
            if (fresh != null) {
                permit.count = fresh.at(now);
                permit.changesSeen = fresh.changes;
            } else if (permit.banMillis() > 0
                    && permit.limit.isActive()
                    && !permit.limit().shadow()) {
                permit.decideFrom(permit.untouched());
            }
            if (!permit.allowed()) {
                // The other limits may call for a longer wait.
                for (int other = 0; other < permits.size(); other++) {
                    if (other != i && permits.get(other).limit.isActive()) {
                        recall(permits.get(other), now);
                    }
                }
                return true;
            }
        }
        return false;
    }

    void learn(Permit permit, long askedAt) {
        Count count = permit.count;
        if (count.allowed() && count.remaining() > 0) {
            if (refusals.getIfPresent(permit.counter) != null) {
                refusals.invalidate(permit.counter);
            }
            return;
        }
        boolean repeatable = !count.allowed()
                && permit.strategy().has(Trait.ATOMIC)
                && !permit.limit().shadow();
        long freshFor = repeatable ? Math.min(ttlMicros, TimeUnit.MILLISECONDS.toMicros(count.retryMillis())) : 0;
        refusals.put(
                permit.counter,
                new Refusal(
                        permit.limit,
                        permit.claim.max(),
                        count.allowed() ? 1 : permit.claim.cost(),
                        count,
                        ticker.micros(),
                        askedAt + freshFor,
                        permit.changesSeen,
                        new AtomicBoolean()));
    }

    void forget(CounterId counter) {
        changes.incrementAndGet(stripe(counter));
        refusals.invalidate(counter);
    }

    void clear() {
        refusals.invalidateAll();
    }

    private @Nullable Refusal fresh(Permit permit, long now) {
        Refusal refusal = refusals.getIfPresent(permit.counter);
        if (refusal == null
                || now >= refusal.freshUntil
                || refusal.cost != permit.claim.cost()
                || !refusal.isAbout(permit)
                || refusal.changes != changes(permit.counter)) {
            return null;
        }
        // One caller renews the refusal just before it lapses, so that a flood does not go to Redis all at once.
        boolean renews = refusal.freshUntil - now < ttlMicros / 10 && refusal.renewing.compareAndSet(false, true);
        return renews ? null : refusal;
    }

    /** Refuses the permit if the last that Redis said was that its cost does not fit yet. */
    private void recall(Permit permit, long now) {
        Refusal last = refusals.getIfPresent(permit.counter);
        if (permit.isHopeless()) {
            permit.decideFrom(permit.untouched());
        } else if (last != null
                && last.isAbout(permit)
                && permit.claim.cost() >= last.cost
                && last.millisSince(now) < last.count.retryMillis()) {
            permit.count = last.at(now);
            permit.awaitsOthers = permit.provisional && last.count.allowed();
        }
    }

    private static int stripe(CounterId counter) {
        return counter.hashCode() & (STRIPES - 1);
    }
}
