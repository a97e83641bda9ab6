package io.limiter.spi;

import io.limiter.InvalidCallException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/**
 * Counts permits. Declare a bean of this type, and choose it by its bean name wherever a strategy is named.
 *
 * <p>The limiter calls the bean on threads of its own, so it may block. If it fails, or takes longer than
 * {@code limiter.timeout}, the limit's outage policy decides. To support refunds and penalties, implement
 * {@link AtomicCounterStrategy}.
 */
@FunctionalInterface
public interface CounterStrategy {

    /** Takes the claim's cost from its counter if that much is left. A cost of 0 only reads. */
    CompletionStage<Count> acquire(Claim claim);

    /** Forgets the claim's counter. */
    default CompletionStage<?> reset(Claim claim) {
        throw new InvalidCallException(claim.limit().name(), "its strategy cannot reset a key");
    }

    /**
     * Refuses the key of an {@link io.limiter.RateLimit#outbound()} limit for this long, because its provider asked for
     * that. A longer pause that is running stands. By default it does nothing.
     */
    default CompletionStage<?> pause(Claim claim, Duration duration) {
        return CompletableFuture.completedFuture(null);
    }

    /**
     * Asked after a claim failed or ran out of time: is the store well, and only this instance's queue too long? Such a
     * call is turned away rather than counted in memory, where it could pass a limit that the store still enforces.
     */
    default boolean isBacklogged(Claim claim) {
        return false;
    }
}
