package io.limiter.engine;

import io.limiter.limits.Trait;
import io.limiter.spi.Count;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** What a claim takes if it was sent, ran out of time, and is answered after all. */
final class LateGrant implements Permit.Grant {

    private final Counters counters;
    private final Permit permit;

    /** The answer that charged the permit, or nothing if none did. */
    private volatile CompletableFuture<Optional<Count>> charge;

    LateGrant(Counters counters, Permit permit, CompletableFuture<Optional<Count>> charge) {
        this.counters = counters;
        this.permit = permit;
        this.charge = charge;
    }

    /** The call was admitted in memory, so Redis must count it even if its late answer is a refusal. */
    void chargeIfRefused(Debts debts) {
        // A plain strategy counts its refusals by itself.
        if (permit.strategy().isBuiltIn() && permit.strategy().has(Trait.ATOMIC)) {
            charge = charge.thenCompose(granted -> granted.isPresent()
                    ? CompletableFuture.completedFuture(granted)
                    : debts.charge(permit.limit, permit.claim, permit.count.resetMillis())
                            .thenApply(Optional::of));
        }
    }

    @Override
    public CompletableFuture<?> giveBack(long held, long kept) {
        if (permit.strategy().has(Trait.ATOMIC)) {
            charge.thenAccept(
                    granted -> granted.ifPresent(count -> counters.refund(permit, count.stamp(), held, kept)));
        }
        return Permit.DONE;
    }

    @Override
    public CompletableFuture<?> confirm(long held) {
        charge.thenAccept(granted -> granted.ifPresent(
                count -> FailureLedger.record(permit.limit, permit.claim.withCost(held), count.stamp())));
        return Permit.DONE;
    }
}
