package io.limiter.redis;

import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Claims that the script takes all or none of, or one claim that it gives back. */
final class ScriptOperation extends Operation {

    private static final int LOG_WEIGHT = 8;
    private static final int LOG_REFUND_WEIGHT = 32;

    private final List<Claim> claims;
    private final List<String> keys;
    private final @Nullable Long refundStamp;
    private final int weight;
    private final CompletableFuture<List<Count>> counts = new CompletableFuture<>();

    ScriptOperation(int slot, List<Claim> claims, List<String> keys, @Nullable Long refundStamp) {
        super(slot, claims.get(0));
        this.claims = claims;
        this.keys = keys;
        this.refundStamp = refundStamp;
        int total = 0;
        for (Claim claim : claims) {
            boolean log = claim.limit().strategy().equals("sliding-log");
            total += !log ? 1 : refundStamp == null ? LOG_WEIGHT : LOG_REFUND_WEIGHT;
        }
        this.weight = total;
    }

    List<Claim> claims() {
        return claims;
    }

    /** The counter of each claim. */
    List<String> keys() {
        return keys;
    }

    @Nullable
    Long refundStamp() {
        return refundStamp;
    }

    /** Whether the two make the same claims, and their answers would differ only in what remains. */
    boolean mergesWith(ScriptOperation other) {
        boolean merges = claims.size() == other.claims.size() && refundStamp == null && other.refundStamp == null;
        for (int i = 0; merges && i < claims.size(); i++) {
            merges = merge(claims.get(i), other.claims.get(i));
        }
        return merges;
    }

    // In a token bucket each permit has its own time of return. A shadow limit may run out while its stack goes on.
    @SuppressWarnings("ReferenceEquality") // Equal limits that are different objects are merely not merged.
    private boolean merge(Claim mine, Claim theirs) {
        return mine.key().equals(theirs.key())
                && mine.limit() == theirs.limit()
                && mine.max() == theirs.max()
                && mine.cost() == theirs.cost()
                && mine.cost() > 0
                && (claims.size() == 1 || !mine.limit().shadow())
                && !mine.limit().strategy().equals("token-bucket");
    }

    @Override
    int weight() {
        return weight;
    }

    @Override
    CompletableFuture<List<Count>> result() {
        return counts;
    }

    @Override
    boolean outlastsOutage() {
        return refundStamp != null;
    }
}
