package io.limiter.engine;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.limiter.Charge;
import io.limiter.OnOutage;
import io.limiter.RateLimit;
import io.limiter.memory.KeyTable;
import io.limiter.memory.Ticker;
import io.limiter.spi.Count;
import java.time.Duration;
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
    private static final int MOST_PAUSES = 10_000;

    private final KeyTable<KeyHistory> histories;

    /** When the pauses end that this instance's calls were told of. Redis knows them too, unless it is out of reach. */
    private final Cache<CounterId, Long> pauses = Caffeine.newBuilder()
            .maximumSize(MOST_PAUSES)
            .executor(Runnable::run)
            .build();

    private final OnOutage byDefault;
    private final IntSupplier instances;
    private final Ticker ticker;
    private final Deadlines deadlines;
    private final Debts debts;
    private final Leases leases;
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
        this.leases = new Leases(instances, ticker, deadlines, timer, onChange);
        this.onChange = onChange;
    }

    /** The calls in progress, from which an outage continues the count of a {@code concurrency} limit. */
    Leases leases() {
        return leases;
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
    void learn(Permit permit, boolean taken) {
        if (of(permit.limit()) != OnOutage.LOCAL) {
            return;
        }
        permit.history = histories.get(permit.claim, KeyHistory::new);
        permit.history.learn(permit, taken, ticker.micros());
        pinIfExhausted(permit);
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
                .exceptionally(_ -> false);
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
        if (permit.limit.isLeased()) {
            permit.giveBack(); // Nobody would renew a late grant, so an admitted call gets a lease of its own.
        }
        if (permit.isHopeless()) {
            permit.decideFrom(DENIED);
        } else if (policy == OnOutage.ALLOW || permit.claim.cost() == 0) {
            permit.count = permit.untouched();
            if (permit.limit.isLeased() && permit.claim.cost() > 0) {
                leases.admit(permit);
            }
        } else if (policy == OnOutage.DENY || overload) {
            permit.count = DENIED;
            return permit.allowed();
        } else if (refuseIfPaused(permit)) {
            return true;
        } else if (permit.limit.isLeased()) {
            leases.decideLocally(permit);
        } else {
            countLocally(permit, late == null, late);
        }
        return true;
    }

    /**
     * Keeps a {@link Surcharge} that got no answer in memory, whatever the policy.
     *
     * @param owed false if Redis may have counted it
     */
    void overdraw(Permit permit, boolean owed) {
        countLocally(permit, owed, null);
    }

    void pause(Permit permit, Duration duration) {
        pauses.asMap().merge(permit.counter, ticker.micros() / 1000 + duration.toMillis(), Math::max);
    }

    void forget(Permit permit) {
        pauses.invalidate(permit.counter);
        histories.get(permit.claim, KeyHistory::new).forget();
    }

    void clear() {
        histories.clear();
    }

    private boolean refuseIfPaused(Permit permit) {
        Long ends = pauses.getIfPresent(permit.counter);
        long left = ends == null ? 0 : ends - ticker.micros() / 1000;
        if (left > 0) {
            permit.count = new Count(false, 0, left, left, 0);
        }
        return left > 0;
    }

    private void countLocally(Permit permit, boolean owed, @Nullable LateGrant late) {
        Permit.Grant taken =
                histories.get(permit.claim, KeyHistory::new).decide(permit, owed, instances.getAsInt(), ticker);
        pinIfExhausted(permit);
        if (taken == null) {
            return;
        }
        if (owed) {
            debts.repayLater();
        } else if (late != null) {
            late.chargeIfRefused(debts);
        }
        permit.hold(new Permit.Grant() {
            @Override
            public CompletableFuture<?> giveBack(long held, long kept) {
                if (late != null) {
                    late.giveBack(held, kept);
                }
                return announce(taken.giveBack(held, kept));
            }

            @Override
            public CompletableFuture<?> confirm(long held) {
                if (late != null) {
                    late.confirm(held);
                }
                return announce(taken.confirm(held));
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
