package io.limiter.engine;

import io.limiter.Charge;
import io.limiter.OnOutage;
import io.limiter.RateLimit;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;

/** Decides for a limit whose counter is out of reach. */
final class OutagePolicy {

    private static final Count DENIED = new Count(false, 0, 1000, 1000, 0);

    private final MemoryStrategy local = new MemoryStrategy();
    private final OnOutage byDefault;
    private final RefusalCache refusals;

    OutagePolicy(OnOutage byDefault, RefusalCache refusals) {
        this.byDefault = byDefault == OnOutage.DEFAULT ? OnOutage.LOCAL : byDefault;
        this.refusals = refusals;
    }

    OnOutage of(RateLimit limit) {
        if (limit.onOutage() != OnOutage.DEFAULT) {
            return limit.onOutage();
        }
        return limit.charge() == Charge.ON_SUCCESS ? OnOutage.DENY : byDefault;
    }

    /**
     * The policy for a claim that just failed. While the store is well and only this instance is behind, counting in
     * memory would let calls past a limit that still holds.
     */
    OnOutage choose(Ask ask, boolean shed) {
        OnOutage policy = of(ask.limit());
        return policy == OnOutage.LOCAL && shed ? OnOutage.DENY : policy;
    }

    /** {@code late} gives back what the unanswered claim takes, should it be granted after all. */
    Permit decide(Ask ask, OnOutage policy, Permit.Grant late) {
        Claim claim = ask.claim();
        if (ask.isHopeless()) {
            return new Permit(ask, Permit.hopeless(DENIED), true, late);
        }
        if (policy == OnOutage.ALLOW || claim.cost() == 0) {
            return new Permit(ask, Permit.untouched(ask), true, late);
        }
        Count refusal = policy == OnOutage.DENY ? DENIED : refusals.lastKnown(ask, System.nanoTime());
        Count count = refusal != null ? refusal : local.take(claim);
        return new Permit(
                ask,
                count,
                true,
                !count.allowed()
                        ? late
                        : () -> {
                            late.giveBack();
                            return local.refund(claim, count.stamp());
                        });
    }

    void reset(Claim claim) {
        local.reset(claim);
    }
}
