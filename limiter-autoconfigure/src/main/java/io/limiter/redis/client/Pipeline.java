package io.limiter.redis.client;

import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One connection, and the batches that are in flight on it. */
final class Pipeline {

    /** When each batch was sent, in the loop's time. */
    private final Queue<Long> inFlight = new ArrayDeque<>();

    private final Set<String> loadedScripts = new HashSet<>();
    private final Connection connection;
    private final ConnectionContext context;
    private final PipelineDepth depth;
    private int batches;
    private int weight;
    private long lastSentAt;
    private long lastRoundTripMillis;

    Pipeline(Connection connection, ConnectionContext context) {
        this.connection = connection;
        this.context = context;
        this.depth = new PipelineDepth(context.timeout());
    }

    /** A batch that is slower than expected holds the next one up for a tick or two, but no longer. */
    boolean hasRoom() {
        return weight < depth.weight()
                && (batches < depth.batches() || millisSinceSending() > ConnectionContext.TICK_MILLIS);
    }

    /** Completes on the loop, and never before it returns. Probes and questions weigh 0, and take up no room. */
    CompletableFuture<List<@Nullable Object>> send(List<Command> commands, int batchWeight) {
        lastSentAt = context.now();
        inFlight.add(lastSentAt);
        batches += Integer.signum(batchWeight);
        weight += batchWeight;
        int weightInFlight = weight;
        long start = System.nanoTime();
        CompletableFuture<List<@Nullable Object>> done = new CompletableFuture<>();
        connection.send(commands).whenComplete((replies, failure) -> {
            if (failure != null) {
                connection.close();
                context.execute(() -> done.completeExceptionally(failure));
                return;
            }
            long end = System.nanoTime();
            lastRoundTripMillis = context.now() - inFlight.remove();
            batches -= Integer.signum(batchWeight);
            weight -= batchWeight;
            depth.record(end - start, batchWeight, weightInFlight, end);
            done.complete(replies);
        });
        return done;
    }

    /** Whether Redis is so far away that many batches may be in flight. */
    boolean isDeep() {
        return depth.batches() > 8;
    }

    Set<String> loadedScripts() {
        return loadedScripts;
    }

    boolean isIdle() {
        return inFlight.isEmpty();
    }

    /** Whether more than probes is in flight. */
    boolean carriesOperations() {
        return weight > 0;
    }

    /** How long the oldest batch has been in flight. */
    long millisWaiting() {
        Long oldest = inFlight.peek();
        return oldest == null ? 0 : context.now() - oldest;
    }

    long millisSinceSending() {
        return context.now() - lastSentAt;
    }

    long lastRoundTripMillis() {
        return lastRoundTripMillis;
    }

    long networkMillis() {
        return TimeUnit.NANOSECONDS.toMillis(depth.networkNanos());
    }

    boolean isOpen() {
        return connection.isOpen();
    }

    void close() {
        connection.close();
    }
}
