package io.limiter.engine;

import io.limiter.RateLimit;
import io.limiter.limits.ActiveLimit;
import io.limiter.limits.StrategyInvoker;
import io.limiter.limits.Trait;
import io.limiter.memory.Counter;
import io.limiter.memory.Ticker;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One key's count during one outage, under the limit's real algorithm.
 *
 * <p>An instance with a third of the key takes three permits from its counter for each one that it admits, as if the
 * other instances had spent their parts too. So it admits its share of what was left, rounded up to a whole call, and
 * its share of whatever returns later. A second counter holds what it really admitted, which Redis is owed.
 */
final class LocalCount {

    private static final int MOST_GRANTS = 32;
    private static final int MOST_OWED_GRANTS = 8;
    private static final long WHOLE_SHARE = 1L << 40;

    private final ActiveLimit limit;
    private final Counter counter;
    private final Counter owed;
    private final long share;
    private Claim claim;
    private long spent;
    private long running;
    private long earlier;
    private long earlierStamp;
    private long blockedUntil;
    private long blockedMax;
    private volatile boolean owes;
    private @Nullable CompletableFuture<Count> repayment;

    LocalCount(Permit permit, double share) {
        this.limit = permit.limit;
        this.claim = permit.claim;
        this.counter = Counter.of(claim.limit(), MOST_GRANTS);
        this.owed = Counter.of(claim.limit(), MOST_OWED_GRANTS);
        this.share = Math.clamp((long) Math.ceil(share * WHOLE_SHARE), 1, WHOLE_SHARE);
    }

    /**
     * See {@link Counter#resume}. Nothing passes before {@code blocked}, which may be the end of a penalty.
     *
     * @param max the one under which Redis answered. An override or a plan may have changed it since.
     */
    synchronized void resume(long max, long used, long since, long at, long resetAt, long blocked) {
        counter.resume(new Claim(claim.limit(), claim.key(), max, claim.cost()), used, since, at, resetAt);
        owed.resume(claim, 0, since, at, resetAt);
        earlier = used;
        earlierStamp = counter.take(claim, 0, at);
        blockedUntil = blocked;
        blockedMax = limit.mayBlockKeys() ? Long.MAX_VALUE : max;
    }

    /**
     * Decides the permit, and returns what it took, if anything.
     *
     * @param owe false if Redis may have been told of this call already
     * @param earlierRunning whether provisional permits from before the outage are still held
     */
    synchronized Permit.@Nullable Grant decide(Permit permit, boolean owe, boolean earlierRunning, Ticker ticker) {
        long now = ticker.micros();
        claim = permit.claim;
        boolean othersRun = permit.provisional && (running > 0 || earlierRunning);
        if (now < blockedUntil && claim.max() <= blockedMax && !permit.overdraws) {
            permit.awaitsOthers = othersRun;
            long wait = (blockedUntil - now + 999) / 1000;
            permit.count = new Count(false, 0, wait, Math.max(wait, read(now).resetMillis()), 0);
            return null;
        }
        long cost = claim.cost();
        long weight = Math.max(cost, weigh(spent + cost) - weigh(spent));

        Claim asked = othersRun || permit.isPatient() ? limit.withoutNewPenalty(claim) : claim;
        Count count = permit.overdraws
                ? counter.decide(limit.overdraft(claim), Math.min(weight, RateLimit.MOST_PERMITS), now)
                : counter.decide(asked, weight, now);
        permit.count = count;
        permit.awaitsOthers = othersRun && !count.allowed();
        if (!count.allowed()) {
            return null;
        }
        spent += cost;
        running += permit.provisional ? cost : 0;
        boolean owing = owe && limit.strategy().isBuiltIn();
        owes |= owing;
        return new Taken(permit, weight, owing ? owed.take(claim, cost, now) : null, ticker);
    }

    /** Gives back permits that Redis granted before the outage. */
    synchronized void giveEarlier(long permits, long now) {
        long given = Math.min(permits, earlier);
        earlier -= given;
        counter.give(claim, given, earlierStamp, now);
        blockedUntil = 0;
    }

    /** Charges Redis with what was admitted here and still counts. Only the first call does anything. */
    void repay(Debts debts, long now) {
        CompletableFuture<Count> charged = new CompletableFuture<>();
        Claim debt;
        long failures;
        synchronized (this) {
            if (!owes) {
                return;
            }
            owes = false;
            repayment = charged;
            debt = claim.withCost(Math.min(owed.used(claim, now), RateLimit.MOST_PERMITS));
            failures = limit.tellsFailuresFromRunningCalls() ? debt.cost() - running : 0;
        }
        if (debt.cost() > 0) {
            debts.charge(limit, debt, read(now).resetMillis()).thenAccept(count -> {
                if (failures > 0) {
                    FailureLedger.record(limit, debt.withCost(failures), count.stamp());
                }
                charged.complete(count);
            });
        }
    }

    boolean owes() {
        return owes;
    }

    StrategyInvoker strategy() {
        return limit.strategy();
    }

    synchronized Claim claim() {
        return claim;
    }

    synchronized Count read(long now) {
        return counter.decide(claim.withCost(0), 0, now);
    }

    private long weigh(long permits) {
        return Counter.scaleUp(permits, WHOLE_SHARE, share);
    }

    /** One admitted call. If its debt has been repaid meanwhile, its end must reach Redis too. */
    private final class Taken implements Permit.Grant {

        private final Permit permit;
        private final long weight;
        private final @Nullable Long owedStamp;
        private final Ticker ticker;
        private boolean runs;

        Taken(Permit permit, long weight, @Nullable Long owedStamp, Ticker ticker) {
            this.permit = permit;
            this.weight = weight;
            this.owedStamp = owedStamp;
            this.ticker = ticker;
            this.runs = permit.provisional;
        }

        @Override
        public CompletableFuture<?> giveBack(long held, long kept) {
            Claim taken = permit.claim.withCost(held - kept);
            long keptWeight = weightOf(kept);
            CompletableFuture<Count> repaid;
            synchronized (LocalCount.this) {
                long now = ticker.micros();
                repaid = kept == 0 ? end() : repayment;
                spent -= taken.cost();
                counter.give(
                        taken,
                        weightOf(held) - keptWeight,
                        Counter.stampPast(taken, permit.count.stamp(), keptWeight),
                        now);
                if (owedStamp != null) {
                    long before = owed.used(taken, now);
                    owed.give(taken, taken.cost(), Counter.stampPast(taken, owedStamp, kept), now);
                    repaid = owed.used(taken, now) < before ? repaid : null;
                }
            }
            return repaid == null || owedStamp == null || !limit.strategy().has(Trait.ATOMIC)
                    ? Permit.DONE
                    : repaid.thenCompose(count -> limit.strategy().refund(taken, count.stamp()));
        }

        @Override
        public CompletableFuture<?> confirm(long held) {
            CompletableFuture<Count> repaid;
            synchronized (LocalCount.this) {
                repaid = end();
            }
            return repaid == null
                    ? Permit.DONE
                    : repaid.thenCompose(
                            count -> FailureLedger.record(limit, permit.claim.withCost(held), count.stamp()));
        }

        private long weightOf(long permits) {
            return Counter.scaleUp(permits, weight, permit.claim.cost());
        }

        private @Nullable CompletableFuture<Count> end() {
            running -= runs ? permit.claim.cost() : 0;
            runs = false;
            return owedStamp == null ? null : repayment;
        }
    }
}
