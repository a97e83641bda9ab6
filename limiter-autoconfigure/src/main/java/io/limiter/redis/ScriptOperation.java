package io.limiter.redis;

import io.limiter.redis.client.Command;
import io.limiter.redis.client.Operation;
import io.limiter.redis.client.Request;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Claims that the script takes all or none of, or one claim that it gives back. */
final class ScriptOperation extends Operation<List<Count>> {

    private static final int LOG_WEIGHT = 8;
    private static final int LOG_REFUND_WEIGHT = 32;

    private final List<Claim> claims;
    private final List<String> keys;
    private final @Nullable Long refundStamp;
    private final int weight;
    private final KeyFormat format;
    private final Scripts scripts;

    ScriptOperation(KeyFormat format, Scripts scripts, List<Claim> claims, @Nullable Long refundStamp) {
        super(refundStamp == null ? Delivery.NORMAL : Delivery.DURABLE);
        this.format = format;
        this.scripts = scripts;
        this.claims = claims;
        this.keys = new ArrayList<>(claims.size());
        this.refundStamp = refundStamp;
        int total = 0;
        for (Claim claim : claims) {
            keys.add(format.counter(claim));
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
    protected String key() {
        return keys.get(0);
    }

    @Override
    protected String owner() {
        return claims.get(0).limit().name();
    }

    @Override
    protected String kind() {
        return claims.get(0).limit().strategy();
    }

    @Override
    protected int weight() {
        return weight;
    }

    @Override
    protected List<Command> probe() {
        return new ScriptOperation(format, scripts, List.of(KeyFormat.probe(claims.get(0))), null)
                .newRequest()
                .commands(new HashSet<>());
    }

    @Override
    protected Request newRequest() {
        return new ScriptRequest(scripts, this);
    }
}
