package io.limiter.redis;

import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/**
 * Increments, and looks at the TTL on every call. A key without one is new, or lost its expiry to a crash or a cut
 * connection; either way it gets one now.
 */
final class TtlRepairStrategy extends PlainStrategy {

    private static final long NO_TTL = -1;

    private final KeyFormat keys;

    TtlRepairStrategy(KeyFormat keys, SlotRouter shards) {
        super(shards);
        this.keys = keys;
    }

    @Override
    String key(Claim claim) {
        return keys.counter(claim);
    }

    @Override
    public CompletionStage<Count> acquire(Claim claim) {
        String key = key(claim);
        long window = claim.limit().window().length().toMillis();
        return increment(claim, key, Command.of("PTTL", key)).thenCompose(counted -> {
            long ttl = counted.companion();
            if (ttl == NO_TTL || ttl > window) {
                // The count stands even if this is lost: the next call tries again.
                return send(claim, Command.of("PEXPIRE", key, window))
                        .handle((done, lost) -> counted.toCount(claim, window));
            }
            // Redis keeps a key through the millisecond in which its TTL is 0.
            return CompletableFuture.completedFuture(counted.toCount(claim, Math.min(window, Math.max(0, ttl) + 1)));
        });
    }
}
