package io.limiter.engine;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.limiter.memory.Ticker;
import io.limiter.spi.AtomicCounterStrategy;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/**
 * Lets a busy key of a {@code prefetch} limit take permits in blocks and spend them in memory.
 *
 * <p>A block is an ordinary grant, so no more than the max is ever out. It is spent only while its window is certain to
 * be open, timed from before it was asked for. Blocks are fetched in the background and shrink with what remains, so a
 * window's last permits are all granted by Redis, one by one.
 */
public final class Prefetcher implements AtomicCounterStrategy, AutoCloseable {

    private static final long HOLD_MICROS = TimeUnit.MILLISECONDS.toMicros(200);
    private static final long WINDOW_MARGIN_MILLIS = 2;
    private static final int SMALLEST_BLOCK = 8;
    private static final int SHARE_OF_REMAINING = 8;
    private static final int MOST_KEYS = 10_000;

    private final Cache<CounterId, Stock> stocks =
            Caffeine.newBuilder().maximumSize(MOST_KEYS).executor(Runnable::run).build();
    private final AtomicLong closings = new AtomicLong();
    private final AtomicCounterStrategy store;
    private final ScheduledExecutorService timer;
    private final Ticker ticker;

    public Prefetcher(AtomicCounterStrategy store, ScheduledExecutorService timer, Ticker ticker) {
        this.store = store;
        this.timer = timer;
        this.ticker = ticker;
    }

    @Override
    public CompletionStage<List<Count>> acquireAll(List<Claim> claims) {
        Claim claim = claims.get(0);
        if (!claim.limit().prefetch() || claim.cost() == 0 || claims.size() > 1) {
            return store.acquireAll(claims);
        }
        Stock stock = stocks.get(CounterId.of(claim), counter -> new Stock());
        Count local = stock.take(claim);
        if (local != null) {
            return CompletableFuture.completedFuture(List.of(local));
        }
        return store.acquire(claim).thenApply(count -> {
            Count arrivedMeanwhile = count.allowed() ? null : stock.take(claim);
            stock.restock(claim, count.remaining());
            return List.of(arrivedMeanwhile == null ? count : arrivedMeanwhile);
        });
    }

    @Override
    public CompletionStage<Count> acquire(Claim claim) {
        return acquireAll(List.of(claim)).thenApply(counts -> counts.get(0));
    }

    @Override
    public CompletionStage<?> refund(Claim claim, long stamp) {
        return store.refund(claim, stamp);
    }

    @Override
    public CompletionStage<?> renew(Claim claim, long stamp) {
        return store.renew(claim, stamp);
    }

    @Override
    public CompletionStage<?> pause(Claim claim, Duration duration) {
        return store.pause(claim, duration);
    }

    @Override
    public CompletionStage<?> reset(Claim claim) {
        Stock stock = stocks.asMap().remove(CounterId.of(claim));
        if (stock != null) {
            stock.blocks.forEach(block -> block.left.set(0));
        }
        return store.reset(claim);
    }

    @Override
    public boolean combines(Claim first, Claim second) {
        return store.combines(first, second);
    }

    @Override
    public boolean isBacklogged(Claim claim) {
        return store.isBacklogged(claim);
    }

    /** Returns the permits that are still held, and those that are on their way here. */
    @Override
    public void close() {
        closings.incrementAndGet();
        stocks.asMap().values().forEach(stock -> stock.blocks.forEach(stock::release));
    }

    private record Block(Claim claim, Count grant, long grantedAt, long spendUntil, AtomicLong left) {}

    private final class Stock {

        private final Queue<Block> blocks = new ConcurrentLinkedQueue<>();
        private final AtomicBoolean fetching = new AtomicBoolean();
        private final LongAdder demand = new LongAdder();
        private volatile long demandSince = ticker.micros();

        @Nullable
        Count take(Claim claim) {
            long now = ticker.micros();
            if (now - demandSince > HOLD_MICROS) {
                demandSince = now;
                demand.reset();
            }
            long cost = claim.cost();
            demand.add(cost);
            for (Block block : blocks) {
                boolean usable = now < block.spendUntil
                        && block.claim.max() == claim.max()
                        && block.claim.limit().window().equals(claim.limit().window());
                long had = usable ? block.left.getAndUpdate(left -> left >= cost ? left - cost : left) : 0;
                if (had < cost) {
                    release(block);
                    continue;
                }
                Count grant = block.grant;
                long half = block.claim.cost() / 2;
                if (had > half && had - cost <= half) {
                    restock(claim, grant.remaining());
                }
                long millisLeft = grant.resetMillis() - TimeUnit.MICROSECONDS.toMillis(now - block.grantedAt);
                return Count.inWindow(true, grant.remaining() + had - cost, millisLeft, grant.stamp());
            }
            return null;
        }

        void restock(Claim claim, long remaining) {
            long size = Math.min(demand.sum() / 2, remaining / SHARE_OF_REMAINING);
            if (size / SMALLEST_BLOCK < claim.cost() || blocks.size() > 1 || !fetching.compareAndSet(false, true)) {
                return;
            }
            Claim wanted = claim.withCost(size);
            long askedAt = ticker.micros();
            long closingsBefore = closings.get();
            store.acquire(wanted).whenComplete((grant, failure) -> {
                if (failure == null && grant.allowed()) {
                    long open = TimeUnit.MILLISECONDS.toMicros(grant.resetMillis() - WINDOW_MARGIN_MILLIS);
                    long life = Math.min(HOLD_MICROS, open);
                    Block block = new Block(wanted, grant, ticker.micros(), askedAt + life, new AtomicLong(size));
                    blocks.add(block);
                    timer.schedule(() -> release(block), life, TimeUnit.MICROSECONDS);
                    if (closings.get() != closingsBefore) {
                        release(block);
                    }
                }
                fetching.set(false);
            });
        }

        void release(Block block) {
            blocks.remove(block);
            long unspent = block.left.getAndSet(0);
            if (unspent > 0) {
                store.refund(block.claim.withCost(unspent), block.grant.stamp());
            }
        }
    }
}
