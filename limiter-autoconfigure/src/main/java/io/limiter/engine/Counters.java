package io.limiter.engine;

import io.limiter.InvalidCallException;
import io.limiter.RateLimiterUnavailableException;
import io.limiter.memory.Counter;
import io.limiter.memory.Ticker;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.springframework.core.NestedExceptionUtils;

/**
 * Reads and changes counters, and keeps what this instance remembers of them in step.
 *
 * @param onChange hears of a counter that may have room now
 */
record Counters(
        Ticker ticker,
        Deadlines deadlines,
        RefusalCache refusals,
        OutagePolicy outage,
        Prefetcher prefetcher,
        BlockReturns returns,
        Executor callbacks,
        Consumer<CounterId> onChange) {

    static RateLimiterUnavailableException unavailable(Permit permit, Throwable failure) {
        return new RateLimiterUnavailableException(
                permit.limit().name(), NestedExceptionUtils.getMostSpecificCause(failure));
    }

    /** Completes on the calling thread if the work is done, else on the executor. */
    static CompletableFuture<Void> continueOn(Executor executor, CompletableFuture<?> work) {
        return work.isDone() ? CompletableFuture.completedFuture(null) : work.thenRunAsync(() -> {}, executor);
    }

    Leases leases() {
        return outage.leases();
    }

    /** What a strategy granted. {@code stamp} is its own. */
    Permit.Grant grant(Permit permit, long stamp) {
        return new Permit.Grant() {
            @Override
            public CompletableFuture<?> giveBack(long held, long kept) {
                if (kept == 0) {
                    ended();
                }
                return refund(permit, stamp, held, kept);
            }

            @Override
            public CompletableFuture<?> confirm(long held) {
                ended();
                return FailureLedger.record(permit.limit, permit.claim.withCost(held), stamp)
                        .thenRun(() -> onChange.accept(permit.counter));
            }

            private void ended() {
                if (permit.provisional && permit.history != null) {
                    permit.history.ended(permit.claim);
                }
            }
        };
    }

    CompletableFuture<?> refund(Permit permit, long stamp, long held, long kept) {
        Claim returned = permit.claim.withCost(held - kept);
        Supplier<CompletableFuture<?>> send =
                () -> permit.strategy().refund(returned, Counter.stampPast(returned, stamp, kept));
        KeyHistory history = permit.history;
        boolean wholeCall = kept == 0 && !permit.isBlock;
        return changing(
                permit,
                history == null ? send.get() : history.refund(permit, held - kept, wholeCall, ticker.micros(), send));
    }

    /** Completes when the real cost is booked, or at the deadline. */
    CompletableFuture<?> settle(Permit permit, long actualCost) {
        permit.checkSettles(actualCost);
        if (actualCost > permit.claim.cost()) {
            prefetcher.release(permit.counter); // Permits in hand would pass the debt.
        }
        return forEach(List.of(permit), estimated -> estimated.settle(actualCost, this));
    }

    CompletableFuture<?> pause(Permit permit, Duration duration) {
        outage.pause(permit, duration);
        return changing(permit, permit.strategy().pause(permit.reading(), duration));
    }

    CompletableFuture<Permit> peek(Permit permit) {
        permit.giveBack(); // It takes nothing, so there is nothing to settle.
        return orUnavailable(
                        permit,
                        deadlines.next(),
                        prefetcher
                                .release(permit.counter)
                                .thenCompose(_ -> outage.repay(permit))
                                .thenCompose(_ -> read(permit)))
                .thenApply(permit::decideFrom);
    }

    /** A block that is out would be spent on top of the new count, so this first waits for it. */
    CompletableFuture<?> reset(Permit permit) {
        long due = deadlines.next();
        prefetcher.release(permit.counter);
        return returns.allBack(permit)
                .handle((_, unanswered) -> unanswered == null ? deadlines.next() : due)
                .thenCompose(by -> reset(permit, by));
    }

    private CompletableFuture<?> reset(Permit permit, long due) {
        outage.forget(permit);
        CompletableFuture<?> returned = prefetcher.release(permit.counter);
        CompletableFuture<?> failuresGone = permit.limit.tellsFailuresFromRunningCalls()
                ? read(permit).thenCompose(held -> FailureLedger.reset(permit.limit, permit.reading(), held.stamp()))
                : Permit.DONE;
        return orUnavailable(
                permit,
                due,
                CompletableFuture.allOf(returned, failuresGone)
                        .thenCompose(_ -> changing(permit, permit.strategy().reset(permit.reading()))));
    }

    /** Completes when a change to each permit is done, or at the deadline. A refund that fails wastes its permits. */
    CompletableFuture<?> forEach(List<Permit> permits, Function<Permit, CompletableFuture<?>> change) {
        return forEach(permits, change, deadlines.next());
    }

    CompletableFuture<?> forEach(List<Permit> permits, Function<Permit, CompletableFuture<?>> change, long due) {
        CompletableFuture<?> pending = null;
        for (int i = 0; i < permits.size(); i++) {
            CompletableFuture<?> one = change.apply(permits.get(i));
            if (!one.isDone()) {
                pending = pending == null ? one : CompletableFuture.allOf(pending, one);
            }
        }
        return pending == null ? Permit.DONE : deadlines.guard(pending, due).handle((_, _) -> null);
    }

    /** Call once a change that makes room is on its way, so that later calls are behind it. */
    void changed(CounterId counter) {
        refusals.forget(counter);
        onChange.accept(counter);
    }

    private CompletableFuture<Count> read(Permit permit) {
        return deadlines.ask(permit.strategy(), permit.reading());
    }

    // Built-in strategies keep calls in order. An application's may not, so its counter is forgotten again afterwards.
    private CompletableFuture<?> changing(Permit permit, CompletableFuture<?> change) {
        changed(permit.counter);
        return permit.strategy().isBuiltIn() ? change : change.thenRun(() -> changed(permit.counter));
    }

    private <T> CompletableFuture<T> orUnavailable(Permit permit, long due, CompletableFuture<T> work) {
        return deadlines.guard(work, due).exceptionally(failure -> {
            throw failure.getCause() instanceof InvalidCallException invalid ? invalid : unavailable(permit, failure);
        });
    }
}
