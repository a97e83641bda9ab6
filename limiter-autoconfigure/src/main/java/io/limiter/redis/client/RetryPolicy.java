package io.limiter.redis.client;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Sends again what a node turned back without running it, and fails the rest. */
final class RetryPolicy {

    private static final int MOST_BOUNCES = 100;
    private static final long TRY_AGAIN_MILLIS = 5;

    private final SlotRouter router;
    private final ConnectionContext context;
    private final ServerErrorTracker errors;

    RetryPolicy(SlotRouter router, ConnectionContext context, ServerErrorTracker errors) {
        this.router = router;
        this.context = context;
        this.errors = errors;
    }

    void handle(NodeQueue node, Batch.Rejection rejection) {
        ServerError error = rejection.error();
        if (error.stopsNode()) {
            node.connection().refused(error);
        }
        RedisFault fault = new RedisFault(error.message());
        for (Operation<?> operation : rejection.operations()) {
            Runnable retry = rejection.ranNothing() ? retryOf(node, operation, error) : null;
            if (retry != null && ++operation.bounces <= MOST_BOUNCES && operation.markQueued()) {
                retry.run();
                continue;
            }
            if (!error.stopsNode() && (retry == null || operation.bounces > MOST_BOUNCES)) {
                errors.report(node.endpoint(), operation, error);
            }
            operation.completeExceptionally(fault);
        }
    }

    private @Nullable Runnable retryOf(NodeQueue node, Operation<?> operation, ServerError error) {
        Runnable again = () -> router.submit(operation);
        Runnable alone = () -> {
            operation.alone = true;
            again.run();
        };
        if (error.stopsNode()) {
            return operation.delivery() == Operation.Delivery.DURABLE ? again : null;
        }
        if (error.isCrossSlot()) {
            return operation.alone || operation.kind() == null ? null : alone;
        }
        return switch (error.code()) {
            case "NOSCRIPT" -> () -> node.submit(operation);
            case "MOVED" ->
                () -> {
                    router.moved(operation.key(), target(node, error));
                    again.run();
                };
            // Redis 6.2 answers ASK when any key of a request has left. Only one that was alone knows that its own has.
            case "ASK" ->
                !operation.alone
                        ? alone
                        : () -> {
                            operation.asking = true;
                            target(node, error).submit(operation);
                        };
            case "TRYAGAIN" ->
                () -> context.connector().loop().schedule(alone, TRY_AGAIN_MILLIS, TimeUnit.MILLISECONDS);
            default -> null;
        };
    }

    private NodeQueue target(NodeQueue node, ServerError redirect) {
        return router.node(requireNonNull(node.endpoint()).resolve(redirect.target()));
    }
}
