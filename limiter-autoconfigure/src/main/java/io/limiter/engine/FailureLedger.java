package io.limiter.engine;

import io.limiter.Charge;
import io.limiter.limits.ActiveLimit;
import io.limiter.limits.Trait;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.util.concurrent.CompletableFuture;

/**
 * Tells real failures from calls that are still running, under {@link Charge#ON_FAILURE}.
 *
 * <p>The limit's own counter holds both kinds, which is what keeps parallel guesses within the max. A call that ends in
 * failure is also added to a second counter of the same strategy. A refusal is real if that one has no room either.
 * Only failures and refusals touch it, so a successful call pays nothing for it. A failure that never gets there, as
 * after a crash, still holds its permit: callers then wait in vain, and are refused without a penalty.
 */
final class FailureLedger {

    private static final long STAMPS = 36L * 36 * 36 * 36 * 36 * 36;

    private FailureLedger() {}

    /** Adds a failure. {@code stamp} is that of the grant. */
    static CompletableFuture<?> record(ActiveLimit limit, Claim claim, long stamp) {
        return limit.strategy().acquire(failures(limit, claim, stamp));
    }

    static CompletableFuture<?> reset(ActiveLimit limit, Claim claim, long stamp) {
        return limit.strategy().reset(failures(limit, claim, stamp));
    }

    /** Finds out why a provisional permit was refused. It then either awaits others, or has earned its penalty. */
    static CompletableFuture<?> explain(Permit refused, Deadlines deadlines) {
        ActiveLimit limit = refused.limit;
        Claim reading = refused.reading();
        Claim ledger = failures(limit, reading, refused.count.stamp());
        CompletableFuture<Boolean> penalized = !limit.mayBlockKeys()
                ? CompletableFuture.completedFuture(false)
                : deadlines.ask(limit.strategy(), limit.penaltyCheck(reading)).thenApply(held -> {
                    // Another call may have started the penalty since this one was refused.
                    if (held.remaining() == 0 && held.retryMillis() > refused.count.retryMillis()) {
                        refused.count =
                                new Count(false, 0, held.retryMillis(), held.resetMillis(), refused.count.stamp());
                    }
                    return held.remaining() == 0;
                });
        return deadlines
                .ask(limit.strategy(), ledger)
                .thenCompose(held -> penalized.thenCompose(inPenalty -> {
                    long failures = ledger.capacity() - held.remaining();
                    refused.awaitsOthers = !inPenalty && failures + refused.claim.cost() <= refused.claim.capacity();
                    return inPenalty
                                    || refused.awaitsOthers
                                    || limit.settings().penalty().isZero()
                            ? CompletableFuture.completedFuture(null)
                            : penalize(refused);
                }));
    }

    // The strategy starts the penalty when it refuses the claim as it really is.
    private static CompletableFuture<Void> penalize(Permit refused) {
        return refused.strategy().acquire(refused.claim).thenAccept(count -> {
            if (count.allowed()) {
                refused.strategy().refund(refused.claim, count.stamp());
                refused.awaitsOthers = true;
            } else {
                refused.count = count;
            }
        });
    }

    // No key of a caller's has a tilde. A fixed window is named by its stamp, so that both counters end together.
    private static Claim failures(ActiveLimit limit, Claim claim, long stamp) {
        String window =
                limit.strategy().has(Trait.RETURNS_TOGETHER) ? Long.toString(stamp % STAMPS, Character.MAX_RADIX) : "";
        return limit.overdraft(new Claim(claim.limit(), claim.key() + "~" + window, claim.max(), claim.cost()));
    }
}
