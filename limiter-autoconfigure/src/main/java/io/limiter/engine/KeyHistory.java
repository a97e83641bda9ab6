package io.limiter.engine;

import io.limiter.RateLimit;
import io.limiter.limits.Trait;
import io.limiter.memory.Counter;
import io.limiter.memory.KeyTable;
import io.limiter.memory.Ticker;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What this instance last heard from Redis about one key, from which an outage continues the count. */
final class KeyHistory extends Share implements KeyTable.Entry {

    private @Nullable RateLimit heardUnder;
    private long heardMax;
    private long used;
    private long usedSince;
    private long heardAt;
    private long resetAt;
    private long blockedUntil;

    /** Provisional permits that Redis granted here, whose calls have not ended. */
    private long running;

    /** Permits whose refunds Redis has yet to confirm. Replies come in order, so an answer heard now still counts them. */
    private long returning;

    /** Whether {@link #used} is Redis's word, so that the next answer shows how much the counter grew. */
    private boolean exact;

    private volatile @Nullable LocalCount local;

    /** Takes in Redis's answer. {@code taken} tells whether the permit's cost is part of it. */
    synchronized void learn(Permit permit, boolean taken, long now) {
        Claim claim = permit.claim;
        Count count = permit.count;
        long window = follow(claim.limit());
        long counted = Math.max(0, claim.capacity() - count.remaining());
        long usedNow = Math.max(0, counted - returning);
        long own = taken ? claim.cost() : 0;
        if (now >= resetAt) {
            counterEmptied();
            usedSince = now;
            if (now - heardAt > 2 * window) {
                forgetGrowth();
            }
        } else if (exact && (count.allowed() || claim.limit().penalty().isZero())) {
            double stillHeld =
                    permit.strategy().has(Trait.RETURNS_TOGETHER) ? 1 : (double) (resetAt - now) / (resetAt - heardAt);
            grew(own, usedNow - used * stillHeld);
        }
        if (own > 0) {
            granted(own, usedNow, window, now);
            running += permit.provisional ? own : 0;
        }
        // The wait of a larger cost says nothing of a smaller one, unless it is a penalty's.
        boolean blocksAll = count.remaining() == 0
                && (count.allowed()
                        || claim.cost() == 1
                        || !claim.limit().penalty().isZero());
        blockedUntil = blocksAll ? now + micros(count.retryMillis()) : 0;
        remember(claim, counted, count.resetMillis(), true, now);
        if (returning > 0) {
            deduct(permit, returning, now);
        }
        if (local != null && !owes()) {
            local = null;
        }
    }

    /** The call of a provisional permit that Redis granted has ended. */
    synchronized void ended(Claim claim) {
        running = Math.max(0, running - claim.cost());
    }

    /** Gives back permits that Redis granted. {@code send} runs under the lock, so that no answer is learnt meanwhile. */
    synchronized CompletableFuture<?> refund(
            Permit permit, long permits, boolean wholeCall, long now, Supplier<CompletableFuture<?>> send) {
        deduct(permit, permits, now);
        gaveBack(permits, wholeCall, used);
        LocalCount counting = local;
        if (counting != null) {
            counting.giveEarlier(permits, now);
        }
        CompletableFuture<?> sent = send.get();
        // An application's strategy need not answer in order.
        if (permit.strategy().isBuiltIn()) {
            returning += permits;
            sent.whenComplete((_, _) -> returned(permits));
        }
        return sent;
    }

    /** Decides in memory, and returns what the permit took, if anything. See {@link LocalCount#decide}. */
    synchronized Permit.@Nullable Grant decide(Permit permit, boolean owe, int instances, Ticker ticker) {
        return continueCount(permit, instances, ticker.micros()).decide(permit, owe, running > 0, ticker);
    }

    // The first call of an outage starts the count.
    private LocalCount continueCount(Permit permit, int instances, long now) {
        Claim claim = permit.claim;
        long window = follow(claim.limit());
        LocalCount counting = local;
        if (counting == null) {
            if (now >= resetAt) {
                counterEmptied();
            }
            counting = new LocalCount(permit, (double) partOf(claim.max(), instances, window, now) / claim.max());
            if (now < resetAt) {
                counting.resume(heardMax, used, Math.max(usedSince, heardAt - window), heardAt, resetAt, blockedUntil);
            }
            local = counting;
        }
        return counting;
    }

    /** The count in memory, if it has admitted calls that Redis has not been told of. */
    @Nullable
    LocalCount debtor() {
        LocalCount counting = local;
        return counting != null && counting.owes() ? counting : null;
    }

    boolean owes() {
        return debtor() != null;
    }

    /** Redis is back. Should it fail again before it answers for this key, the count goes on from where this one ends. */
    synchronized void endCount(LocalCount counting, long now) {
        if (counting.equals(local)) {
            local = null;
            Count state = counting.read(now);
            usedSince = now >= resetAt ? now : usedSince;
            Claim claim = counting.claim();
            remember(claim, claim.capacity() - state.remaining(), state.resetMillis(), false, now);
        }
    }

    synchronized void forget() {
        local = null;
        blockedUntil = 0;
        resetAt = 0;
        running = 0;
    }

    @Override
    public synchronized boolean isIdle(long now) {
        LocalCount counting = local;
        long window =
                heardUnder == null ? 0 : micros(heardUnder.window().length().toMillis());
        return now >= Math.max(resetAt, heardAt + window)
                && (counting == null || counting.read(now).resetMillis() == 0);
    }

    private synchronized void returned(long permits) {
        returning -= permits;
    }

    private void deduct(Permit permit, long permits, long now) {
        used = Math.max(0, used - permits);
        if (permit.strategy().has(Trait.RETURNS_EVENLY) && permit.strategy().has(Trait.BURST)) {
            // A bucket is full that much sooner.
            long window = micros(permit.limit().window().length().toMillis());
            resetAt = Math.max(0, resetAt - Counter.scaleUp(permits, window, permit.max()));
        }
        resetAt = used == 0 ? now : resetAt;
        blockedUntil = 0;
    }

    private void remember(Claim claim, long usedNow, long resetMillis, boolean fromRedis, long now) {
        heardMax = claim.max();
        used = usedNow;
        heardAt = now;
        resetAt = now + micros(resetMillis);
        exact = fromRedis;
    }

    /** Starts again if the limit has moved to other counters. Returns its window, in microseconds. */
    @SuppressWarnings("ReferenceEquality") // It is nearly always the same object, which spares the comparison.
    private long follow(RateLimit limit) {
        if (heardUnder != limit) {
            if (heardUnder != null && !Counter.isShared(heardUnder, limit)) {
                forget();
            }
            heardUnder = limit;
        }
        return micros(limit.window().length().toMillis());
    }

    // An application's strategy may name any wait.
    private static long micros(long millis) {
        return Math.min(millis, Long.MAX_VALUE / 4000) * 1000;
    }
}
