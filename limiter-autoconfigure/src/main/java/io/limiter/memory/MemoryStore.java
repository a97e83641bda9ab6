package io.limiter.memory;

import io.limiter.InMemoryCounters;
import io.limiter.spi.AtomicCounterStrategy;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import io.limiter.spi.CounterStrategy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** The built-in strategies in this JVM, for {@code limiter.store=memory}. It serves tests, so one lock guards it all. */
public final class MemoryStore implements AtomicCounterStrategy {

    private static final int MOST_GRANTS = 1024;

    private final KeyTable<Held> table;
    private final Ticker ticker;

    private static final class Held implements KeyTable.Entry {

        private @Nullable Counter counter;
        private long idleAt;

        @Override
        public boolean isIdle(long now) {
            return idleAt <= now;
        }
    }

    public MemoryStore(Ticker ticker) {
        this.table = new KeyTable<>(ticker);
        this.ticker = ticker;
    }

    @Override
    public CompletionStage<Count> acquire(Claim claim) {
        return acquireAll(List.of(claim)).thenApply(counts -> counts.getFirst());
    }

    @Override
    public synchronized CompletionStage<List<Count>> acquireAll(List<Claim> claims) {
        long now = ticker.micros();
        List<Count> counts = new ArrayList<>(claims.size());
        boolean admitted = true;
        for (Claim claim : claims) {
            Count look = decide(claim, 0, now);
            admitted &= look.allowed() || claim.limit().shadow();
            counts.add(look);
        }
        for (int i = 0; admitted && i < claims.size(); i++) {
            counts.set(i, decide(claims.get(i), claims.get(i).cost(), now));
        }
        return CompletableFuture.completedFuture(counts);
    }

    @Override
    public boolean combines(Claim first, Claim second) {
        return true;
    }

    @Override
    public synchronized CompletionStage<?> refund(Claim claim, long stamp) {
        counter(claim).give(claim, claim.cost(), stamp, ticker.micros());
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public synchronized CompletionStage<?> renew(Claim claim, long stamp) {
        long now = ticker.micros();
        ((Concurrency) counter(claim)).hold(claim, claim.cost(), stamp, now);
        return CompletableFuture.completedFuture(decide(claim.withCost(0), 0, now));
    }

    @Override
    public synchronized CompletionStage<?> pause(Claim claim, Duration duration) {
        long now = ticker.micros();
        counter(claim).pauseUntil(now / 1000 + duration.toMillis());
        return CompletableFuture.completedFuture(decide(claim.withCost(0), 0, now));
    }

    @Override
    public synchronized CompletionStage<?> reset(Claim claim) {
        table.get(claim, Held::new).counter = null;
        return CompletableFuture.completedFuture(null);
    }

    /** These counters as a plain strategy, which counts refusals and cannot refund, as it is with Redis. */
    public CounterStrategy plain() {
        return new CounterStrategy() {
            @Override
            public CompletionStage<Count> acquire(Claim claim) {
                return CompletableFuture.completedFuture(increment(claim));
            }

            @Override
            public CompletionStage<?> pause(Claim claim, Duration duration) {
                return MemoryStore.this.pause(claim, duration);
            }

            @Override
            public CompletionStage<?> reset(Claim claim) {
                return MemoryStore.this.reset(claim);
            }
        };
    }

    /** The controls for an application's tests. {@code clock} is this store's, and {@code changed} runs after each use. */
    public InMemoryCounters controls(AdjustableTicker clock, Runnable changed) {
        return new InMemoryCounters() {
            @Override
            public void clear() {
                table.clear();
                changed.run();
            }

            @Override
            public void advance(Duration duration) {
                clock.advance(duration);
                changed.run();
            }
        };
    }

    private synchronized Count increment(Claim claim) {
        long now = ticker.micros();
        Count count = decide(claim, claim.cost(), now);
        if (count.allowed()) {
            return count;
        }
        counter(claim).take(claim, count.remaining(), now);
        return new Count(false, 0, count.retryMillis(), count.resetMillis(), 0);
    }

    private Count decide(Claim claim, long permits, long now) {
        Count count = counter(claim).decide(claim, permits, now);
        Duration lease = claim.limit().lease();
        long busyMillis = Math.max(count.resetMillis(), lease == null ? 0 : lease.toMillis());
        table.get(claim, Held::new).idleAt = now + busyMillis * 1000;
        if (count.remaining() == 0) {
            table.pin(claim);
        }
        return count;
    }

    private Counter counter(Claim claim) {
        Held held = table.get(claim, Held::new);
        if (held.counter == null || !held.counter.counts(claim.limit())) {
            held.counter = Counter.of(claim.limit(), MOST_GRANTS);
        }
        return held.counter;
    }
}
