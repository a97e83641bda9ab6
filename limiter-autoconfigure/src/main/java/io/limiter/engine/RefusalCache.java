package io.limiter.engine;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.limiter.spi.Count;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/**
 * Remembers exhausted counters. A fresh memory refuses a call without Redis; an older one still keeps the key refused
 * during an outage.
 */
final class RefusalCache {

    private static final int STRIPES = 1024;

    private final Cache<CounterId, Memory> memories;
    private final long ttlNanos;

    /**
     * Counts refunds and resets, by stripe of counters. A refusal that was on its way while one happened may already be
     * wrong, and is recognised by an older count.
     */
    private final AtomicLongArray changes = new AtomicLongArray(STRIPES);

    private record Memory(
            Ask ask, Count count, long cost, long heardAt, long freshUntil, long changes, AtomicBoolean renewing) {

        boolean isAbout(Ask other) {
            return ask.rule() == other.rule()
                    && ask.claim().max() == other.claim().max();
        }

        long millisSince(long now) {
            return TimeUnit.NANOSECONDS.toMillis(now - heardAt);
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

    RefusalCache(Duration ttl, int size) {
        this.ttlNanos = ttl.toNanos();
        this.memories =
                Caffeine.newBuilder().maximumSize(size).executor(Runnable::run).build();
    }

    /** Read before asking Redis, and handed to {@link #learn} with its answer. */
    long changes(Ask ask) {
        return changes.get(stripe(ask.counter()));
    }

    /** A refusal of this very cost that is recent enough to repeat. */
    @Nullable
    Count fresh(Ask ask, long now) {
        Memory memory = memories.getIfPresent(ask.counter());
        if (memory == null
                || now - memory.freshUntil >= 0
                || memory.cost != ask.claim().cost()
                || !memory.isAbout(ask)
                || memory.changes != changes(ask)) {
            return null;
        }
        // One caller renews the memory just before it lapses, so that a flood does not go to Redis all at once.
        boolean renews = memory.freshUntil - now < ttlNanos / 10 && memory.renewing.compareAndSet(false, true);
        return renews ? null : memory.at(now);
    }

    /** A refusal, if the last that Redis said was that this cost does not fit yet. */
    @Nullable
    Count lastKnown(Ask ask, long now) {
        Memory memory = memories.getIfPresent(ask.counter());
        boolean holds = memory != null
                && memory.isAbout(ask)
                && ask.claim().cost() >= memory.cost
                && memory.millisSince(now) < memory.count.retryMillis();
        return holds ? requireNonNull(memory).at(now) : null;
    }

    void learn(Ask ask, Count count, long askedAt, long changesBefore) {
        CounterId counter = ask.counter();
        if (count.allowed() && count.remaining() > 0) {
            if (memories.getIfPresent(counter) != null) {
                memories.invalidate(counter);
            }
            return;
        }
        boolean repeatable = !count.allowed()
                && ask.rule().route().isAtomic()
                && !ask.limit().shadow();
        long freshFor = repeatable ? Math.min(ttlNanos, TimeUnit.MILLISECONDS.toNanos(count.retryMillis())) : 0;
        long cost = count.allowed() ? 1 : ask.claim().cost();
        memories.put(
                counter,
                new Memory(
                        ask, count, cost, System.nanoTime(), askedAt + freshFor, changesBefore, new AtomicBoolean()));
    }

    /** Call once the refund or reset is on its way, so that later calls are behind it. */
    void forget(CounterId counter) {
        changes.incrementAndGet(stripe(counter));
        memories.invalidate(counter);
    }

    void clear() {
        memories.invalidateAll();
    }

    private static int stripe(CounterId counter) {
        return counter.hashCode() & (STRIPES - 1);
    }
}
