package io.limiter.engine;

import io.limiter.limits.BlockLender;
import io.limiter.memory.Ticker;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Finds the keys that are busy, and admits their calls from a {@link Stock}. A quiet key costs one slot of a table of
 * counts, which it may share with others: a stock counts its own demand before it asks for anything.
 */
final class Prefetcher {

    private static final int SLOTS = 8192;
    private static final long PERIOD_MICROS = 50_000;
    private static final int BUSY_CALLS = 6;
    private static final int MOST_STOCKS = 2000;
    private static final long SWEEP_MILLIS = 10;

    /** With Redis further away, a block would be over before it was spent and back. */
    private static final long LONGEST_ROUND_TRIP_MICROS = 25_000;

    private final Map<CounterId, Stock> stocks = new ConcurrentHashMap<>();

    /** Each slot has a period's number times {@link #BUSY_CALLS}, plus its calls. A race only loses a count. */
    private final long[] calls = new long[SLOTS];

    private final AtomicBoolean sweeping = new AtomicBoolean();
    private final ScheduledExecutorService timer;
    private final Ticker ticker;
    private volatile boolean stopped;

    Prefetcher(ScheduledExecutorService timer, Ticker ticker) {
        this.timer = timer;
        this.ticker = ticker;
    }

    /** Grants all of a call's permits from memory, or none. */
    boolean grant(List<Permit> permits, long now) {
        if (stocks.isEmpty()) {
            return false;
        }
        @Nullable Stock[] found = new Stock[permits.size()];
        for (int i = 0; i < found.length; i++) {
            Permit permit = permits.get(i);
            if (permit.limit.isActive()) {
                found[i] = permit.claim.cost() == 0 ? null : stocks.get(permit.counter);
                if (found[i] == null) {
                    return false;
                }
            }
        }
        boolean stocked = true;
        for (int i = 0; i < found.length; i++) {
            Stock stock = found[i];
            stocked &= stock == null || stock.noteDemand(permits.get(i), now);
        }
        return stocked && takeAll(found, permits, now);
    }

    /** Hears that Redis has admitted a call. */
    void admitted(Counters counters, List<Permit> permits, long askedAt) {
        for (int i = 0; i < permits.size(); i++) {
            Permit permit = permits.get(i);
            if (permit.limit.isActive() && !permit.mayPrefetch()) {
                return;
            }
        }
        for (int i = 0; i < permits.size(); i++) {
            Permit permit = permits.get(i);
            if (permit.limit.isActive() && isBusy(permit.counter, askedAt)) {
                restock(counters, permit, askedAt);
            }
        }
    }

    /** Returns what is held of a counter. Whatever is sent after the result completes comes behind that return. */
    CompletableFuture<?> release(CounterId counter) {
        Stock stock = stocks.remove(counter);
        return stock == null ? Permit.DONE : stock.close();
    }

    /** While stopped it holds nothing. */
    void setStopped(boolean stop) {
        stopped = stop;
        stocks.keySet().forEach(this::release);
    }

    private static boolean takeAll(@Nullable Stock[] found, List<Permit> permits, long now) {
        for (int i = 0; i < found.length; i++) {
            Stock stock = found[i];
            if (stock != null && !stock.take(permits.get(i), now)) {
                // Another thread took the last of it meanwhile.
                permits.subList(0, i).forEach(Permit::undo);
                return false;
            }
        }
        return true;
    }

    private boolean isBusy(CounterId counter, long now) {
        int slot = (counter.hashCode() * 0x9E3779B9) >>> Integer.numberOfLeadingZeros(SLOTS - 1);
        long none = now / PERIOD_MICROS * BUSY_CALLS;
        long full = none + BUSY_CALLS - 1;
        long before = calls[slot];
        calls[slot] = Math.min(full, Math.max(none, before) + 1);
        return before >= full;
    }

    private void restock(Counters counters, Permit permit, long askedAt) {
        long now = ticker.micros();
        if (stopped || now - askedAt > LONGEST_ROUND_TRIP_MICROS || permit.remaining() < BlockLender.LEAST_ROOM) {
            return;
        }
        Stock stock = stocks.get(permit.counter);
        if (stock != null) {
            stock.restockIfEmpty(permit, now);
        } else if (stocks.size() < MOST_STOCKS) {
            stocks.putIfAbsent(permit.counter, new Stock(counters, now));
            sweepLater();
        }
    }

    private void sweepLater() {
        if (!sweeping.get() && sweeping.compareAndSet(false, true)) {
            timer.schedule(this::sweep, SWEEP_MILLIS, TimeUnit.MILLISECONDS);
        }
    }

    private void sweep() {
        long now = ticker.micros();
        stocks.forEach((counter, stock) -> {
            if (!stock.sweep(now)) {
                release(counter);
            }
        });
        sweeping.set(false);
        if (!stocks.isEmpty()) {
            sweepLater();
        }
    }
}
