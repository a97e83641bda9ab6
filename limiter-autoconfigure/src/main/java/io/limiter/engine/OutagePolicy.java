package io.limiter.engine;

import io.limiter.Charge;
import io.limiter.OnOutage;
import io.limiter.RateLimit;
import io.limiter.memory.KeyTable;
import io.limiter.memory.Ticker;
import io.limiter.spi.Count;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;

/** Decides for a limit whose counter is out of reach. */
final class OutagePolicy {

    private static final Count DENIED = new Count(false, 0, 1000, 1000, 0);

    private final KeyTable<KeyHistory> histories;
    private final OnOutage byDefault;
    private final IntSupplier instances;
    private final Ticker ticker;
    private final Deadlines deadlines;
    private final Debts debts;
    private final Consumer<CounterId> onChange;

    /** {@code onChange} hears of a counter whose local count may have room now. */
    OutagePolicy(
            OnOutage byDefault,
            IntSupplier instances,
            Ticker ticker,
            Deadlines deadlines,
            ScheduledExecutorService timer,
            Consumer<CounterId> onChange) {
        this.histories = new KeyTable<>(ticker);
        this.byDefault = byDefault == OnOutage.DEFAULT ? OnOutage.LOCAL : byDefault;
        this.instances = instances;
        this.ticker = ticker;
        this.deadlines = deadlines;
        this.debts = new Debts(histories, ticker, deadlines, timer);
        this.onChange = onChange;
    }

    OnOutage of(RateLimit limit) {
        if (limit.onOutage() != OnOutage.DEFAULT) {
            return limit.onOutage();
        }
        return limit.charge() == Charge.ON_SUCCESS ? OnOutage.DENY : byDefault;
    }

    /** Call before the permit's strategy is asked, to have any debt charged. Fails if Redis is still out of reach. */
    CompletableFuture<?> repay(Permit permit) {
        return debts.mayExist() && of(permit.limit()) == OnOutage.LOCAL
                ? debts.repay(histories.get(permit.claim, KeyHistory::new))
                : Permit.DONE;
    }

    /** Remembers Redis's answer to the permit. One thread hands out the answers, so callers never queue for the table. */
    void learn(Permit permit, boolean taken, long askedAt) {
        if (of(permit.limit()) != OnOutage.LOCAL) {
            return;
        }
        permit.history = histories.get(permit.claim, KeyHistory::new);
        if (!(taken && permit.history.tally(permit, askedAt))) {
            permit.history.learn(permit, taken, ticker.micros());
            pinIfExhausted(permit);
        }
    }

    /**
     * Whether a claim failed only because this instance is behind, while the store is well. Counting it in memory would
     * then pass a limit that still holds. Call this before the claim is withdrawn. The result never fails.
     */
    CompletableFuture<Boolean> isOverload(Permit permit, Throwable failure) {
        Throwable cause = NestedExceptionUtils.getMostSpecificCause(failure);
        if (permit.strategy().isBuiltIn() && !(cause instanceof TimeoutException)) {
            return CompletableFuture.completedFuture(cause instanceof RejectedExecutionException);
        }
        return deadlines
                .guardBriefly(permit.strategy().isBacklogged(permit.claim))
                .exceptionally(unknown -> false);
    }

    /**
     * Decides a permit that got no answer. Returns false if the call must be told that the limit is unavailable.
     *
     * @param late null if Redis is certain never to count the claim
     */
    boolean decide(Permit permit, boolean overload, @Nullable LateGrant late) {
        OnOutage policy = of(permit.limit());
        permit.inOutage = true;
        if (late != null) {
            permit.hold(late);
        }
        if (permit.isHopeless()) {
            permit.decideFrom(DENIED);
        } else if (policy == OnOutage.ALLOW || permit.claim.cost() == 0) {
            permit.count = permit.untouched();
        } else if (policy == OnOutage.DENY || overload) {
            permit.count = DENIED;
            return permit.allowed();
        } else {
            countLocally(permit, late);
        }
        return true;
    }

    void forget(Permit permit) {
        histories.get(permit.claim, KeyHistory::new).forget();
    }

    void clear() {
        histories.clear();
    }

    private void countLocally(Permit permit, @Nullable LateGrant late) {
        Permit.Grant taken =
                histories.get(permit.claim, KeyHistory::new).decide(permit, late == null, instances.getAsInt(), ticker);
        pinIfExhausted(permit);
        if (taken == null) {
            return;
        }
        if (late == null) {
            debts.repayLater();
        } else {
            late.chargeIfRefused(debts);
        }
        permit.hold(new Permit.Grant() {
            @Override
            public CompletableFuture<?> giveBack() {
                if (late != null) {
                    late.giveBack();
                }
                return announce(taken.giveBack());
            }

            @Override
            public CompletableFuture<?> confirm() {
                if (late != null) {
                    late.confirm();
                }
                return announce(taken.confirm());
            }

            private CompletableFuture<?> announce(CompletableFuture<?> change) {
                return change.thenRun(() -> onChange.accept(permit.counter));
            }
        });
    }

    private void pinIfExhausted(Permit permit) {
        if (permit.count.remaining() == 0 || !permit.count.allowed()) {
            histories.pin(permit.claim);
        }
    }
}
