package io.limiter.engine;

import io.limiter.InvalidCallException;
import io.limiter.RateLimiterUnavailableException;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.springframework.core.NestedExceptionUtils;

/** Reads and changes counters, and keeps what this instance remembers of them in step. */
record Counters(Deadlines deadlines, RefusalCache refusals, OutagePolicy outage) {

    /** A claim that any strategy can answer, and that takes nothing. */
    static Claim reading(Claim claim) {
        return new Claim(claim.limit(), claim.key(), Math.max(1, claim.max()), 0);
    }

    /** The ruling on an ask, from the answer to its {@link #reading}. */
    static Permit readOnly(Ask ask, Count held) {
        if (ask.isHopeless()) {
            return Permit.of(ask, Permit.hopeless(ask.claim().max() == 0 ? Permit.untouched(ask) : held));
        }
        long wait = held.remaining() == 0 ? held.retryMillis() : held.resetMillis();
        boolean fits = ask.claim().cost() <= held.remaining();
        return Permit.of(ask, new Count(fits, held.remaining(), wait, held.resetMillis(), 0));
    }

    static RateLimiterUnavailableException unavailable(Ask ask, Throwable failure) {
        return new RateLimiterUnavailableException(
                ask.limit().name(), NestedExceptionUtils.getMostSpecificCause(failure));
    }

    CompletableFuture<Permit> peek(Ask ask) {
        return orUnavailable(ask, ask.rule().route().acquire(List.of(reading(ask.claim()))))
                .thenApply(counts -> readOnly(ask, counts.get(0)));
    }

    CompletableFuture<?> reset(Ask ask) {
        CompletableFuture<?> done = ask.rule().route().reset(reading(ask.claim()));
        outage.reset(ask.claim());
        return orUnavailable(ask, forgetting(ask, done));
    }

    CompletableFuture<?> refund(Ask ask, long stamp) {
        return forgetting(ask, ask.rule().route().refund(ask.claim(), stamp));
    }

    /** Completes when the permits are back, or at the deadline. A refund that fails wastes its permits. */
    CompletableFuture<?> giveBack(List<Permit> rulings, long due) {
        CompletableFuture<?>[] refunds = new CompletableFuture<?>[rulings.size()];
        Arrays.setAll(refunds, i -> rulings.get(i).giveBack());
        return deadlines.guard(CompletableFuture.allOf(refunds), due).exceptionally(failure -> null);
    }

    // Built-in strategies keep calls in order. An application's may not, so its counter is forgotten again afterwards.
    private CompletableFuture<?> forgetting(Ask ask, CompletableFuture<?> change) {
        refusals.forget(ask.counter());
        return ask.rule().route().isBuiltIn() ? change : change.thenRun(() -> refusals.forget(ask.counter()));
    }

    private <T> CompletableFuture<T> orUnavailable(Ask ask, CompletableFuture<T> work) {
        return deadlines.guard(work, deadlines.next()).exceptionally(failure -> {
            throw failure.getCause() instanceof InvalidCallException invalid ? invalid : unavailable(ask, failure);
        });
    }
}
