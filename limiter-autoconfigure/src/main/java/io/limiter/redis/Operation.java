package io.limiter.redis;

import io.limiter.spi.Claim;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Something to do on one slot, in one piece. */
abstract sealed class Operation permits ScriptOperation, CommandOperation {

    /** Set for one try when the slot is moving and this job was sent on to its next owner. */
    boolean asking;

    /** Set once the slot is seen to be moving. Each job then needs a command to itself, as its keys may be apart. */
    boolean alone;

    /** How often Redis has turned this job back without running it. */
    int bounces;

    private final int slot;
    private final @Nullable Claim subject;

    Operation(int slot, @Nullable Claim subject) {
        this.slot = slot;
        this.subject = subject;
    }

    int slot() {
        return slot;
    }

    /** The claim that this job serves, if it is not the connection's own housekeeping. */
    @Nullable
    Claim subject() {
        return subject;
    }

    /** How much of Redis's time it takes, where a plain counter is 1. */
    abstract int weight();

    abstract CompletableFuture<?> result();

    /** Whether it is worth sending even after its caller has gone. */
    boolean outlastsOutage() {
        return false;
    }

    /** Lets the caller go on, because Redis is out of reach. */
    void abandon(RedisFault fault) {
        result().completeExceptionally(fault);
    }
}
