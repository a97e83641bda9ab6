package io.limiter.engine;

import io.limiter.RateLimit;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * What a call proved to cost beyond its estimate, together with that estimate. It is charged whether or not there is room.
 * If Redis gives no answer, it joins the key's count in memory, and reaches Redis with that.
 */
final class Surcharge implements Permit.Grant {

    /** An overdraft holds 10^15 permits, so this fits into a counter that is in use. */
    private static final long MOST_PERMITS = RateLimit.MOST_PERMITS / 2;

    private final Counters counters;
    private final Permit extra;
    private final Permit.@Nullable Grant estimate;
    private final CompletableFuture<?> charged;

    /** Starts to charge. */
    Surcharge(Counters counters, Permit permit, long permits, Permit.@Nullable Grant estimate) {
        this.counters = counters;
        this.estimate = estimate;
        Claim claim = permit.claim.withCost(Math.min(permits, MOST_PERMITS));
        extra = new Permit(permit.request(), permit.limit, claim, permit.followed);
        extra.overdraws = true;
        Claim overdraft = permit.limit.overdraft(claim);
        CompletableFuture<Count> answer = permit.strategy().acquire(overdraft);
        counters.refusals().forget(permit.counter); // Its wait is too short now.
        charged = counters.deadlines()
                .guard(answer, counters.deadlines().next())
                .handle((count, failure) -> {
                    if (failure != null) {
                        counters.outage().overdraw(extra, Deadlines.withdraw(permit.strategy(), answer, failure));
                    } else if (count.allowed()) {
                        granted(count, overdraft.capacity() - count.remaining());
                    }
                    return null;
                });
    }

    /** Completes when the charge is booked, in Redis or in memory. */
    CompletableFuture<?> charged() {
        return charged;
    }

    @Override
    public CompletableFuture<?> giveBack(long held, long kept) {
        // The later permits go first, since a bucket regains permits in order.
        return charged.thenCompose(_ -> CompletableFuture.allOf(
                extra.giveBack(), estimate == null ? Permit.DONE : estimate.giveBack(held, kept)));
    }

    @Override
    public CompletableFuture<?> confirm(long held) {
        return charged.thenCompose(
                _ -> CompletableFuture.allOf(extra.keep(), estimate == null ? Permit.DONE : estimate.confirm(held)));
    }

    private void granted(Count count, long used) {
        extra.count =
                new Count(true, Math.max(0, extra.claim.capacity() - used), 0, count.resetMillis(), count.stamp());
        extra.hold(counters.grant(extra, count.stamp()));
        counters.outage().learn(extra, true);
    }
}
