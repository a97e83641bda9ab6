package io.limiter.limits;

import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.util.concurrent.CompletableFuture;

/** A store that lends permits in blocks, to be spent from memory, and that knows how many are out. */
public interface BlockLender {

    /** A block may be spent for this long after it was asked for. */
    long LIFE_MILLIS = 60;

    /** No block is lent from a counter that has fewer permits left. */
    long LEAST_ROOM = 1000;

    /** The answer to a request for a block, and the ledger in which it is noted. */
    record Loan(Count grant, long ledger) {}

    /**
     * What a counter has lent.
     *
     * @param lately whether any block was out a moment ago
     * @param out the most permits that can still come back
     */
    record Ledger(boolean lately, long remaining, long out) {}

    /** False where the store cannot change a counter and its ledger in one step. */
    boolean lends();

    /** Takes the claim's cost as a block, unless the counter is near its limit or its window near the end. */
    CompletableFuture<Loan> lend(Claim block);

    /** Strikes a block from the ledger. What it has left must be refunded first. */
    void takeBack(Claim block, Loan loan);

    CompletableFuture<Ledger> ledger(Claim claim);
}
