package io.limiter.redis;

import io.limiter.redis.client.Command;
import io.limiter.redis.client.Operation.Delivery;
import io.limiter.redis.client.PipelinedClient;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.util.concurrent.CompletableFuture;

/**
 * Increments, and looks at the TTL on every call. A key without one is new, or lost its expiry to a crash or a cut
 * connection; either way it gets one now.
 */
final class TtlRepairStrategy extends PlainStrategy {

    TtlRepairStrategy(KeyFormat keys, PipelinedClient client) {
        super(keys, client);
    }

    @Override
    String key(Claim claim) {
        return keys.counter(claim);
    }

    @Override
    CompletableFuture<Count> count(Claim claim) {
        String key = key(claim);
        long window = claim.limit().window().length().toMillis();
        return increment(claim, key, Command.of("PTTL", key)).thenApply(counted -> {
            long ttl = counted.companion();
            if (ttl == NO_TTL || ttl > window) {
                // The caller need not wait for this. The count stands even if it is lost: the next call tries again.
                send(Delivery.DURABLE, claim, key, Command.of("PEXPIRE", key, window));
                return counted.toCount(claim, window);
            }
            // Redis keeps a key through the millisecond in which its TTL is 0.
            return counted.toCount(claim, Math.min(window, Math.max(0, ttl) + 1));
        });
    }
}
