package io.limiter.engine;

import io.limiter.RateLimit;
import io.limiter.spi.Claim;

/** What one call asks of one limit. */
public record Ask(ActiveLimit rule, Claim claim) {

    RateLimit limit() {
        return claim.limit();
    }

    CounterId counter() {
        return CounterId.of(claim);
    }

    /** Whether the limit could never grant this, however long the caller waited. */
    boolean isHopeless() {
        return claim.max() == 0 || claim.cost() > claim.capacity();
    }
}
