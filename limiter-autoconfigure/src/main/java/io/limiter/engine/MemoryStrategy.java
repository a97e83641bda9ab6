package io.limiter.engine;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.limiter.RateLimit;
import io.limiter.Window;
import io.limiter.spi.AtomicCounterStrategy;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import io.limiter.spi.CounterStrategy;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Counts in this JVM, in fixed windows whatever the limit's strategy. It serves outages and applications' own tests. A
 * burst is a window of that many permits, with the length in which the bucket would refill.
 *
 * <p>Memory is bounded, so a flood of keys evicts counters. Exhausted ones are also held in a map that evicts nothing
 * before its time, so a flood cannot free them.
 */
public final class MemoryStrategy implements AtomicCounterStrategy {

    private static final int MOST_COUNTERS = 50_000;
    private static final long SWEEP_MILLIS = 1000;

    private final Cache<CounterId, Tally> recent = Caffeine.newBuilder()
            .maximumSize(MOST_COUNTERS)
            .executor(Runnable::run)
            .build();
    private final Map<CounterId, Tally> exhausted = new ConcurrentHashMap<>();
    private final AtomicLong lastSweep = new AtomicLong();

    @Override
    public CompletionStage<Count> acquire(Claim claim) {
        return CompletableFuture.completedFuture(take(claim));
    }

    @Override
    public CompletableFuture<?> refund(Claim claim, long stamp) {
        tally(CounterId.of(claim)).give(claim.cost(), stamp);
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public CompletionStage<?> reset(Claim claim) {
        exhausted.remove(CounterId.of(claim));
        recent.invalidate(CounterId.of(claim));
        return CompletableFuture.completedFuture(null);
    }

    /** These counters as a plain strategy, so that what it cannot do is a mistake in a test as it is with Redis. */
    public CounterStrategy withoutRefunds() {
        return new CounterStrategy() {
            @Override
            public CompletionStage<Count> acquire(Claim claim) {
                return MemoryStrategy.this.acquire(claim);
            }

            @Override
            public CompletionStage<?> reset(Claim claim) {
                return MemoryStrategy.this.reset(claim);
            }
        };
    }

    /** Forgets every counter. */
    public void clear() {
        exhausted.clear();
        recent.invalidateAll();
    }

    Count take(Claim claim) {
        long now = System.currentTimeMillis();
        CounterId counter = CounterId.of(claim);
        Tally tally = tally(counter);
        Count count = tally.take(claim, now);
        if (count.retryMillis() > 0 && hasRoomToHold(now)) {
            exhausted.putIfAbsent(counter, tally);
        }
        return count;
    }

    private Tally tally(CounterId counter) {
        Tally held = exhausted.get(counter);
        return held != null ? held : recent.get(counter, id -> new Tally());
    }

    private boolean hasRoomToHold(long now) {
        long last = lastSweep.get();
        if (exhausted.size() >= MOST_COUNTERS && now - last > SWEEP_MILLIS && lastSweep.compareAndSet(last, now)) {
            exhausted.values().removeIf(tally -> tally.isOver(now));
        }
        return exhausted.size() < MOST_COUNTERS;
    }

    private static final class Tally {

        private @Nullable Window window;
        private long used;
        private long ends;
        private long penaltyEnds;

        synchronized Count take(Claim claim, long now) {
            RateLimit limit = claim.limit();
            if (used == 0 || ends <= now || !limit.window().equals(window)) {
                window = limit.window();
                used = 0;
                double share = (double) claim.capacity() / claim.max();
                ends = now + (long) Math.ceil((window.endMillis(now) - now) * share);
            }
            long room = Math.max(0, claim.capacity() - used);
            boolean fits = claim.cost() <= room;
            if (!fits && penaltyEnds <= now && ends - now > limit.maxWait().toMillis()) {
                penaltyEnds = now + limit.penalty().toMillis();
            }
            if (penaltyEnds > now) {
                return Count.inWindow(claim.cost() == 0, 0, Math.max(penaltyEnds, fits ? 0 : ends) - now, 0);
            }
            long taken = fits ? claim.cost() : 0;
            used += taken;
            return Count.inWindow(fits, room - taken, used == 0 ? 0 : ends - now, ends);
        }

        synchronized void give(long permits, long stamp) {
            if (stamp == ends) {
                used = Math.max(0, used - permits);
            }
        }

        synchronized boolean isOver(long now) {
            return Math.max(ends, penaltyEnds) <= now;
        }
    }
}
