package io.limiter.spi;

import io.limiter.InvalidCallException;
import java.util.List;
import java.util.concurrent.CompletionStage;

/**
 * A strategy that charges nothing for a refusal, gives permits back, and applies {@link io.limiter.RateLimit#penalty()}. Since a
 * refusal changes nothing, the limiter may repeat a recent one without asking.
 */
public interface AtomicCounterStrategy extends CounterStrategy {

    /** Gives the claim's cost back, unless the window that the {@link Count#stamp()} stands for is over. */
    CompletionStage<?> refund(Claim claim, long stamp);

    /**
     * Holds the claim's cost for another {@link io.limiter.RateLimit#lease()}, even if its grant has lapsed or is
     * unknown. Only the strategy named {@code concurrency} is asked.
     */
    default CompletionStage<?> renew(Claim claim, long stamp) {
        throw new InvalidCallException(claim.limit().name(), "its strategy cannot renew a lease");
    }

    /** Whether {@link #acquireAll} can take both claims in one step. If not, they are charged in turn. */
    default boolean combines(Claim first, Claim second) {
        return false;
    }

    /**
     * Takes all of these claims, which {@link #combines} approved, or none. Each count says whether its own counter had
     * room. A {@link io.limiter.RateLimit#shadow()} limit with no room is not charged, and stops no other.
     */
    default CompletionStage<List<Count>> acquireAll(List<Claim> claims) {
        return acquire(claims.getFirst()).thenApply(List::of);
    }
}
