package io.limiter.redis;

import static java.util.Objects.requireNonNull;

import io.limiter.redis.client.Command;
import io.limiter.redis.client.Operation.Delivery;
import io.limiter.redis.client.PipelinedClient;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import io.limiter.spi.CounterStrategy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** What the strategies of plain commands share: a counter that every call increments, refused or not. */
abstract class PlainStrategy implements CounterStrategy {

    static final long NO_TTL = -1;

    final KeyFormat keys;
    private final PipelinedClient client;

    PlainStrategy(KeyFormat keys, PipelinedClient client) {
        this.keys = keys;
        this.client = client;
    }

    /** The key that counts for this claim now. */
    abstract String key(Claim claim);

    /** Counts the claim, whether or not its key is paused. */
    abstract CompletableFuture<Count> count(Claim claim);

    // The two questions leave together, so they share a round trip.
    @Override
    public final CompletionStage<Count> acquire(Claim claim) {
        return claim.limit().outbound()
                ? count(claim).thenCombine(pauseMillis(claim), (count, pause) -> paused(claim, count, pause))
                : count(claim);
    }

    @Override
    public final CompletionStage<?> pause(Claim claim, Duration duration) {
        String key = keys.plainPause(claim);
        long millis = duration.toMillis();
        return pauseMillis(claim)
                .thenCompose(left -> left >= millis
                        ? CompletableFuture.completedFuture(null)
                        : send(
                                Delivery.URGENT,
                                claim,
                                key,
                                Command.of("INCRBY", key, 1),
                                Command.of("PEXPIRE", key, millis)));
    }

    @Override
    public final CompletionStage<?> reset(Claim claim) {
        return claim.limit().outbound()
                ? CompletableFuture.allOf(delete(claim, key(claim)), delete(claim, keys.plainPause(claim)))
                : delete(claim, key(claim));
    }

    @Override
    public final boolean isBacklogged(Claim claim) {
        return client.isKeepingUp(key(claim));
    }

    /** The permits used, this claim's included, and the reply to the command that went with the increment. */
    record Counted(long used, long companion) {

        Count toCount(Claim claim, long millisLeft) {
            return Count.inWindow(
                    claim.cost() == 0 || used <= claim.max(), claim.max() - used, used == 0 ? 0 : millisLeft, 0);
        }
    }

    /** Increments the key and sends another command in the same write. A key that holds no count starts again. */
    final CompletableFuture<Counted> increment(Claim claim, String key, Command companion) {
        Command count = claim.cost() == 0 ? Command.of("GET", key) : Command.of("INCRBY", key, claim.cost());
        return send(Delivery.NORMAL, claim, key, count, companion).thenCompose(replies -> {
            Counted counted = read(replies);
            return counted != null
                    ? CompletableFuture.completedFuture(counted)
                    : send(Delivery.URGENT, claim, key, Command.of("DEL", key), count, companion)
                            .thenApply(again -> requireNonNull(read(again.subList(1, 3))));
        });
    }

    final CompletableFuture<List<@Nullable Object>> send(
            Delivery delivery, Claim claim, String key, Command... commands) {
        return client.submit(new ClaimOperation(delivery, claim, key, List.of(commands), () -> probe(claim)));
    }

    private CompletableFuture<?> delete(Claim claim, String key) {
        return send(Delivery.URGENT, claim, key, Command.of("DEL", key));
    }

    // A pause is its key's TTL. If Redis fails, the count's own failure says so.
    private CompletableFuture<Long> pauseMillis(Claim claim) {
        String key = keys.plainPause(claim);
        return send(Delivery.NORMAL, claim, key, Command.of("PTTL", key)).handle((replies, failure) -> {
            long left = failure == null && replies.getFirst() instanceof Long ttl ? ttl : 0;
            if (left == NO_TTL) {
                delete(claim, key);
            }
            return left;
        });
    }

    private static Count paused(Claim claim, Count count, long millis) {
        return millis <= 0
                ? count
                : new Count(
                        claim.cost() == 0,
                        0,
                        Math.max(millis, count.retryMillis()),
                        Math.max(millis, count.resetMillis()),
                        0);
    }

    private List<Command> probe(Claim claim) {
        String key = keys.counter(KeyFormat.probe(claim));
        return List.of(
                Command.of("INCRBY", key, 1),
                Command.of("PEXPIRE", key, 1000),
                Command.of("PTTL", key),
                Command.of("DEL", key));
    }

    private static @Nullable Counted read(List<@Nullable Object> replies) {
        Object count = replies.get(0);
        if (count == null || count instanceof byte[]) {
            String text = count == null ? "0" : Command.text(count);
            count = text.matches("\\d{1,18}") ? Long.valueOf(text) : null;
        }
        return count instanceof Long used && used >= 0 && replies.get(1) instanceof Long companion
                ? new Counted(used, companion)
                : null;
    }
}
