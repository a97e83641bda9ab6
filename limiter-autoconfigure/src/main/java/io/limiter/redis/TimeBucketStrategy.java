package io.limiter.redis;

import io.limiter.redis.client.Command;
import io.limiter.redis.client.PipelinedClient;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.util.concurrent.CompletableFuture;

/**
 * Puts the window's number in the key, by this instance's clock. A lost expiry cannot lock anyone out, since the next
 * window has another key.
 */
final class TimeBucketStrategy extends PlainStrategy {

    // A key outlives its window, so that a late call or a slow clock does not start that window again from 1.
    private static final long LEAST_GRACE_MILLIS = 1000;
    private static final long MOST_GRACE_MILLIS = 60_000;

    TimeBucketStrategy(KeyFormat keys, PipelinedClient client) {
        super(keys, client);
    }

    @Override
    String key(Claim claim) {
        return key(claim, System.currentTimeMillis());
    }

    @Override
    CompletableFuture<Count> count(Claim claim) {
        long now = System.currentTimeMillis();
        long window = claim.limit().window().length().toMillis();
        long left = window - now % window;
        long grace = Math.clamp(window, LEAST_GRACE_MILLIS, MOST_GRACE_MILLIS);
        String key = key(claim, now);
        return increment(claim, key, Command.of("PEXPIRE", key, left + grace))
                .thenApply(counted -> counted.toCount(claim, left));
    }

    private String key(Claim claim, long now) {
        return KeyFormat.bucket(
                keys.counter(claim), now / claim.limit().window().length().toMillis());
    }
}
