package io.limiter;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The limits, from code. A limit is named by an annotation, by {@code limiter.limits.<name>} with
 * {@code programmatic: true}, or by {@link #define}. Keys follow the rules of {@link RateLimited#key}, and both reach
 * the same counters.
 *
 * <p>A refusal is a {@link Decision}, not an exception. An unknown name, a negative cost or an unusable key throws
 * {@link InvalidCallException}. An outage under {@link OnOutage#DENY} throws {@link RateLimiterUnavailableException}.
 */
public interface RateLimiter {

    /**
     * Takes permits from all of these limits or from none, as stacked annotations do. Close the result when the work
     * ends: each limit's {@link Charge} then applies. An interrupt ends a wait for a permit, with a refusal.
     */
    Acquisition acquire(PermitRequest... requests);

    /** {@link #acquire}, without blocking. Cancelling the future ends a wait, and costs nothing. */
    CompletableFuture<Acquisition> acquireAsync(PermitRequest... requests);

    /**
     * Takes one permit, if there is one. A {@code concurrency} permit that is taken this way is never renewed: it returns
     * by {@link #refund}, or else after one lease. For a call that may last longer, use {@link #acquire}.
     */
    default Decision tryAcquire(String name, @Nullable Object key) {
        return tryAcquire(name, key, 1, null);
    }

    /** Takes {@code cost} permits, or none. */
    default Decision tryAcquire(String name, @Nullable Object key, long cost) {
        return tryAcquire(name, key, cost, null);
    }

    /** Takes {@code cost} permits, or none, under the max of a plan. */
    Decision tryAcquire(String name, @Nullable Object key, long cost, @Nullable String plan);

    /** Takes one permit, if there is one, without blocking. */
    default CompletableFuture<Decision> tryAcquireAsync(String name, @Nullable Object key) {
        return tryAcquireAsync(name, key, 1, null);
    }

    /** Takes {@code cost} permits, or none, under the max of a plan, without blocking. */
    CompletableFuture<Decision> tryAcquireAsync(String name, @Nullable Object key, long cost, @Nullable String plan);

    /**
     * Gives back what a decision took: at most once, and only to the window that it came from.
     *
     * @throws InvalidCallException if the limit's strategy cannot give permits back
     */
    void refund(Decision decision);

    /** {@link #refund}, without blocking. */
    CompletableFuture<Void> refundAsync(Decision decision);

    /**
     * Replaces the estimate that a decision took by the real cost. The difference is given back, or charged even beyond
     * the max. It has no effect on a refusal, after a refund, or the second time.
     *
     * @throws InvalidCallException if the cost is negative, or the limit's strategy cannot settle
     */
    void settle(Decision decision, long actualCost);

    /** {@link #settle}, without blocking. */
    CompletableFuture<Void> settleAsync(Decision decision, long actualCost);

    /** What a call of cost 1 would be told now, with the permits that remain before it. Takes nothing. */
    default Decision peek(String name, @Nullable Object key) {
        return peek(name, key, null);
    }

    /**
     * {@link #peek(String, Object)} under the max of a plan.
     *
     * @throws RateLimiterUnavailableException during an outage, whatever the limit's policy
     */
    Decision peek(String name, @Nullable Object key, @Nullable String plan);

    /**
     * Gives a key all its permits again, and lifts its penalty.
     *
     * @throws RateLimiterUnavailableException during an outage, whatever the limit's policy
     */
    void reset(String name, @Nullable Object key);

    /** The settings in force for a limit. */
    RateLimit limit(String name);

    /**
     * Adds a limit, or replaces the one of its name, on this instance and at once. To tune a limit:
     * {@code limiter.define(limiter.limit("search").toBuilder().max(200).build())}.
     *
     * @throws InvalidLimitException if the limit cannot work, in which case nothing changes
     */
    void define(RateLimit limit);
}
