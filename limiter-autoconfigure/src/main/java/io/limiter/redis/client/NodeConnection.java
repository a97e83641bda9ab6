package io.limiter.redis.client;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a connection to one node, and drives its circuit breaker.
 *
 * <p>The breaker opens when connecting fails, when a reply takes longer than the timeout, or when the node takes no
 * writes. It closes when a probe that needs what real calls need is answered in time. The probe uses the old connection
 * if that answers again, and new ones while it does not.
 */
final class NodeConnection {

    private static final List<Command> PING = List.of(Command.of("PING"));
    private static final int FAILURES_TO_OPEN = 3;
    private static final int MOST_ATTEMPTS_AT_ONCE = 8;
    private static final int MOST_DRAINING = 8;
    private static final long HEARTBEAT_MILLIS = 1000;
    private static final long LATE_REPLY_MILLIS = 60_000;

    private final CircuitBreaker breaker = new CircuitBreaker(new Random());

    /** Connections that were replaced. They are read for a while, since a late result can be undone only if heard. */
    private final Deque<Pipeline> draining = new ArrayDeque<>();

    private final Set<Pipeline> candidates = new HashSet<>();
    private final @Nullable Endpoint endpoint;
    private final ConnectionContext context;
    private @Nullable Pipeline current;
    private @Nullable Operation<?> lastSent;
    private volatile boolean keepingUp;
    private long unconnectedSince;
    private int generation;
    private int attempts;
    private int failures;
    private boolean closed;

    /** With no endpoint it never connects: it stands for a node that is not known yet. */
    NodeConnection(@Nullable Endpoint endpoint, ConnectionContext context) {
        this.endpoint = endpoint;
        this.context = context;
        this.unconnectedSince = context.now();
    }

    /** Null while connecting, and while the breaker is open. */
    @Nullable
    Pipeline pipeline() {
        return breaker.outage() == null && current != null && current.isOpen() ? current : null;
    }

    /** Why the breaker is open, or null if it is closed. Any thread may ask. */
    @Nullable
    RedisFault outage() {
        return breaker.outage();
    }

    /** Whether the node is connected, and its replies come about as fast as they did. Any thread may ask. */
    boolean isKeepingUp() {
        return keepingUp && breaker.outage() == null;
    }

    /** Whether it can be {@link #ask asked}. That may be so while the breaker is open. */
    boolean isConnected() {
        return current != null && current.isOpen() && current.millisWaiting() <= context.timeoutMillis();
    }

    /** Asks this very node a question, ahead of its queue. */
    CompletableFuture<@Nullable Object> ask(Command question) {
        return requireNonNull(current).send(List.of(question), 0).thenApply(replies -> {
            if (replies.getFirst() instanceof ServerError error) {
                throw new RedisFault(error.message());
            }
            return replies.getFirst();
        });
    }

    /** Changes with each new connection and each recovery, after which the address may lead somewhere else. */
    int generation() {
        return generation;
    }

    /** The next probe will be like this operation. */
    void noteSent(Operation<?> operation) {
        if (operation.kind() != null || (lastSent == null && !operation.probe().isEmpty())) {
            lastSent = operation;
        }
    }

    /** A call has waited for the whole timeout. */
    void timedOut() {
        if (breaker.outage() == null) {
            open(late(pipeline() == null ? "connection" : "reply"));
        }
    }

    /** The node answered with an error that stops all writes. */
    void refused(ServerError error) {
        open(new RedisFault(error.message()));
        if (error.needsNewConnection()) {
            replace(null);
        }
    }

    void open(RedisFault reason) {
        breaker.open(reason, context.now());
    }

    void tick() {
        if (current != null && !current.isOpen()) {
            replace(null);
        }
        draining.removeIf(old -> closeIf(old, !old.carriesOperations() || old.millisWaiting() > LATE_REPLY_MILLIS));
        long patience = breaker.outage() == null ? context.connectMillis() : context.timeoutMillis();
        candidates.removeIf(candidate -> closeIf(candidate, candidate.millisWaiting() > patience));
        Pipeline pipeline = current;
        if (breaker.outage() != null) {
            probeIfDue(pipeline);
        } else if (pipeline == null) {
            reconnect();
        } else if (pipeline.millisWaiting() > context.timeoutMillis()) {
            timedOut();
        } else if (pipeline.isIdle() && pipeline.millisSinceSending() >= HEARTBEAT_MILLIS) {
            // This keeps an idle connection alive, and notices a dead one before a call pays for it.
            pipeline.send(PING, 0).thenAccept(this::checkWritable);
        }
        keepingUp = pipeline != null
                && pipeline.millisWaiting() <= (context.timeoutMillis() + pipeline.lastRoundTripMillis()) / 2;
    }

    void close() {
        closed = true;
        replace(null);
        draining.forEach(Pipeline::close);
        candidates.forEach(Pipeline::close);
    }

    private void reconnect() {
        if (context.now() - unconnectedSince > context.connectMillis()) {
            open(new RedisFault("no connection within " + context.connectMillis() + " ms"));
        } else if (attempts == 0) {
            connect();
        }
    }

    private void probeIfDue(@Nullable Pipeline pipeline) {
        boolean awaitingProbe =
                pipeline != null && !pipeline.isIdle() && pipeline.millisWaiting() <= context.timeoutMillis();
        if (awaitingProbe || !breaker.tryProbe(context.now())) {
            return;
        }
        if (pipeline != null && pipeline.isIdle()) {
            probe(pipeline);
        } else if (attempts < MOST_ATTEMPTS_AT_ONCE) {
            connect();
        }
    }

    private void connect() {
        if (endpoint == null || closed) {
            return;
        }
        attempts++;
        context.connector()
                .connect(endpoint)
                .thenComposeAsync(this::tryOut, context::execute)
                .whenCompleteAsync(
                        (_, failure) -> {
                            attempts--;
                            // A silent connection says more about the outage than a probe that was given up.
                            if (failure != null && current == null && ++failures >= FAILURES_TO_OPEN) {
                                open(RedisFault.of(failure));
                            }
                        },
                        context::execute);
    }

    private CompletableFuture<?> tryOut(Connection connection) {
        Pipeline candidate = new Pipeline(connection, context);
        if (closeIf(candidate, closed || pipeline() != null)) {
            return CompletableFuture.completedFuture(null);
        }
        candidates.add(candidate);
        return probe(candidate).whenComplete((_, _) -> {
            candidates.remove(candidate);
            closeIf(candidate, !candidate.equals(current));
        });
    }

    private CompletableFuture<?> probe(Pipeline pipeline) {
        boolean inOutage = breaker.outage() != null;
        return pipeline.send(inOutage && lastSent != null ? lastSent.probe() : PING, 0)
                .thenAccept(replies -> {
                    if (closed || pipeline() != null) {
                        return;
                    }
                    if (!pipeline.equals(current)) {
                        replace(pipeline);
                    }
                    if (pipeline.lastRoundTripMillis() > context.timeoutMillis()) {
                        open(late("reply"));
                    } else if (checkWritable(replies)) {
                        breaker.close(context.now());
                        keepingUp = true;
                        generation++;
                    }
                });
    }

    // Any other error is an answer: real calls would get theirs at once too, and report it.
    private boolean checkWritable(List<@Nullable Object> replies) {
        ServerError error = ServerError.among(replies);
        if (error != null && error.stopsNode()) {
            refused(error);
            return false;
        }
        return true;
    }

    private void replace(@Nullable Pipeline next) {
        if (current != null) {
            draining.add(current);
        }
        if (draining.size() > MOST_DRAINING) {
            draining.remove().close();
        }
        current = next;
        keepingUp = false;
        unconnectedSince = context.now();
        if (next != null) {
            failures = 0;
        }
    }

    private RedisFault late(String what) {
        return new RedisFault("no " + what + " within " + context.timeoutMillis() + " ms");
    }

    /** Returns whether the connection is closed. */
    private static boolean closeIf(Pipeline pipeline, boolean condition) {
        if (condition) {
            pipeline.close();
        }
        return !pipeline.isOpen();
    }
}
