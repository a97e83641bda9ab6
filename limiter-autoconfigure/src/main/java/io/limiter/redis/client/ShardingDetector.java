package io.limiter.redis.client;

import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Finds out whether one address leads to one server or to several.
 *
 * <p>A proxy such as Twemproxy or Envoy sends a script to the server of its first key, and reports no error if the
 * other keys belong elsewhere. So a script writes some random keys, and each is then deleted by a command of its own.
 * If all are found, such keys are on one server. That needs no right that counting does not need.
 */
final class ShardingDetector {

    /** With two servers of which one has nine tenths of the keys, one test in 760 would miss the other. */
    private static final int KEYS = 64;

    private static final String WRITE = "for i = 1, #KEYS do redis.call('SET', KEYS[i], '', 'PX', 10000) end return 1";
    private static final long LONGEST_PAUSE_MILLIS = 60_000;

    private final ConnectionContext context;
    private final Consumer<Operation<?>> router;
    private boolean running;
    private boolean known;
    private long pauseMillis;
    private long nextTry;

    ShardingDetector(ConnectionContext context, Consumer<Operation<?>> router) {
        this.context = context;
        this.router = router;
    }

    /** The address may lead somewhere else now. */
    void doubt() {
        known = false;
    }

    /** Whether a first test has ended, with or without an answer. */
    boolean hasTried() {
        return pauseMillis > 0;
    }

    /** Call while the node is up. The outcome goes into the context. */
    void detectIfDue() {
        if (known || running || context.now() < nextTry) {
            return;
        }
        running = true;
        String tag = UUID.randomUUID().toString();
        CompletableFuture<Boolean> sameTag = areTogether(() -> tag);
        // A server may refuse keys of several slots with an error.
        CompletableFuture<Boolean> anyTag =
                areTogether(() -> UUID.randomUUID().toString()).exceptionally(_ -> false);
        sameTag.thenCombine(anyTag, (same, any) -> any ? Sharding.NONE : same ? Sharding.BY_TAG : Sharding.BY_KEY)
                .whenComplete((found, failure) -> {
                    running = false;
                    known = failure == null;
                    pauseMillis = known ? 1000 : Math.clamp(2 * pauseMillis, 1000, LONGEST_PAUSE_MILLIS);
                    nextTry = context.now() + pauseMillis;
                    if (known) {
                        context.sharding(found);
                    }
                });
    }

    private CompletableFuture<Boolean> areTogether(Supplier<String> tag) {
        List<String> keys = Stream.generate(() -> context.keyPrefix() + UUID.randomUUID() + ":{" + tag.get() + "}")
                .limit(KEYS)
                .toList();
        CommandOperation write = new CommandOperation(Operation.Delivery.URGENT, keys.getFirst(), write(keys)) {
            @Override
            protected List<Command> probe() {
                return List.of(write(keys.subList(0, 1)).getFirst(), Command.of("DEL", keys.getFirst()));
            }
        };
        router.accept(write);
        CompletableFuture<Boolean> together = write.thenApply(_ -> true);
        for (String key : keys) {
            CommandOperation delete =
                    new CommandOperation(Operation.Delivery.URGENT, key, List.of(Command.of("DEL", key)));
            router.accept(delete);
            together = together.thenCombine(delete, (all, replies) -> all && Objects.equals(replies.getFirst(), 1L));
        }
        return together;
    }

    private static List<Command> write(List<String> keys) {
        return List.of(Command.of(
                "EVAL",
                Stream.concat(Stream.of(WRITE, keys.size()), keys.stream()).toArray()));
    }
}
