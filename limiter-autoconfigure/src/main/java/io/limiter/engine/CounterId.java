package io.limiter.engine;

import io.limiter.spi.Claim;

/** Identifies a counter in this instance's memory. */
record CounterId(String limit, String key) {

    static CounterId of(Claim claim) {
        return new CounterId(claim.limit().name(), claim.key());
    }
}
