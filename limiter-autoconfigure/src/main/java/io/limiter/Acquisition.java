package io.limiter;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * The answer of all of a call's limits, and the permits that the call holds until it ends.
 *
 * <pre>
 * try (Acquisition call = limiter.acquire(PermitRequest.of("login", user))) {
 *     call.orThrow();
 *     checkPassword();
 *     call.succeeded();
 * }
 * </pre>
 */
public interface Acquisition extends AutoCloseable {

    /** Whether every limit had room. If not, nothing was taken. */
    boolean allowed();

    /** The longest wait among the limits that refused: zero when allowed, {@link Decision#NEVER} if no wait helps. */
    Duration retryAfter();

    /** When allowed, one decision for each counter, in the order asked. Otherwise the refusals, longest wait first. */
    List<Decision> decisions();

    /**
     * Returns this acquisition if it is allowed.
     *
     * @throws RateLimitExceededException if it is not
     */
    Acquisition orThrow();

    /**
     * Replaces the estimate that the named limit took by the real cost. The difference is given back, or charged even
     * beyond the max. It waits until that is done, except on an event loop. It has no effect on a refused call, or the
     * second time. If the limit's {@link Charge} later makes the call free, all of the real cost is given back.
     *
     * @throws InvalidCallException if the cost is negative, the call did not ask that limit, or its strategy cannot settle
     */
    void settle(String name, long actualCost);

    /** Marks the call as a success. Closing without it is a failure. */
    void succeeded();

    /** Ends a call whose work never began: every limit that can give permits back does so, whatever its charge. */
    void abandon();

    /**
     * Ends the call, frees its {@code concurrency} permits, and applies each limit's {@link Charge}. It waits until the
     * refunds are done, except on an event loop. Only the first of {@code close}, {@code closeAsync} and {@code abandon}
     * has any effect.
     */
    @Override
    void close();

    /** {@link #close}, without blocking. The future never fails. */
    CompletableFuture<Void> closeAsync();
}
