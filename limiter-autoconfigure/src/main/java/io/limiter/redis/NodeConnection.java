package io.limiter.redis;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a wire to one node open, and is the breaker for that node.
 *
 * <p>The breaker opens when several attempts to connect have failed, or when the node has been silent for the whole
 * timeout. New connections then probe the node; the first that answers in time closes the breaker. All state changes
 * on the timer's thread.
 */
final class NodeConnection {

    private static final int FAILURES_TO_OPEN = 3;
    private static final long PROBE_MILLIS = 200;
    private static final long UNANSWERED_PROBE_MILLIS = 1000;
    private static final long LATE_REPLY_SECONDS = 60;

    private final @Nullable Endpoint endpoint;
    private final ConnectionContext plant;
    private final Runnable onChange;
    private volatile @Nullable Connection wire;
    private volatile @Nullable RedisFault outage;
    private @Nullable Connection silent;
    private long millisUnconnected;
    private long millisSinceAttempt = UNANSWERED_PROBE_MILLIS;
    private int attempts;
    private int failures;
    private boolean closed;

    /** With no endpoint it never connects: it stands for a node that is not known yet. */
    NodeConnection(@Nullable Endpoint endpoint, ConnectionContext plant, Runnable onChange) {
        this.endpoint = endpoint;
        this.plant = plant;
        this.onChange = onChange;
    }

    /** Null while connecting, and while the breaker is open. */
    @Nullable
    Connection wire() {
        Connection current = wire;
        return current != null && current.isOpen() ? current : null;
    }

    /** Why the breaker is open, or null if it is not. */
    @Nullable
    RedisFault outage() {
        return outage;
    }

    /** Until {@code armed}, the JVM is warming up and a slow connection is no outage. */
    void tick(boolean armed) {
        millisSinceAttempt += ConnectionContext.TICK_MILLIS;
        if (wire() != null) {
            return;
        }
        millisUnconnected += armed ? ConnectionContext.TICK_MILLIS : 0;
        if (outage == null && millisUnconnected >= plant.timeout().toMillis()) {
            open(new RedisFault("no connection within " + plant.timeout().toMillis() + " ms"));
        }
        connectIfDue();
    }

    void connectIfDue() {
        long pause = attempts > 0 ? UNANSWERED_PROBE_MILLIS : outage != null ? PROBE_MILLIS : 0;
        if (closed || endpoint == null || wire() != null || millisSinceAttempt < pause) {
            return;
        }
        attempts++;
        millisSinceAttempt = 0;
        plant.connector()
                .connect(endpoint)
                .thenCompose(this::greet)
                .whenCompleteAsync(
                        (opened, failure) -> {
                            attempts--;
                            if (failure == null) {
                                adopt(opened);
                            } else if (wire() == null && ++failures >= FAILURES_TO_OPEN) {
                                open(RedisFault.of(failure));
                            }
                        },
                        plant.timer());
    }

    /** The node is silent. Its wire stays open for a while: a late grant can be given back only if it is heard. */
    void fellSilent() {
        close(silent);
        Connection last = wire;
        silent = last;
        wire = null;
        plant.timer().schedule(() -> close(last), LATE_REPLY_SECONDS, TimeUnit.SECONDS);
        open(new RedisFault("no reply within " + plant.timeout().toMillis() + " ms"));
    }

    void open(RedisFault fault) {
        outage = fault;
        onChange.run();
    }

    void close() {
        closed = true;
        close(silent);
        close(wire);
    }

    // An error other than missing rights for PING means that the node cannot serve yet: NOAUTH, LOADING, BUSY.
    private CompletableFuture<Connection> greet(Connection opened) {
        boolean probing = outage != null;
        Duration patience = probing ? plant.timeout() : Connector.CONNECT_TIMEOUT;
        Future<?> giveUp = plant.timer().schedule(opened::close, patience.toMillis(), TimeUnit.MILLISECONDS);
        return opened.send(List.of(Command.of("PING")))
                .thenApply(replies -> {
                    if (replies.get(0) instanceof Command.ErrorReply error
                            && !error.message().startsWith("NOPERM")) {
                        throw new RedisFault(error.message());
                    }
                    return opened;
                })
                .whenComplete((greeted, failure) -> {
                    giveUp.cancel(false);
                    if (failure != null) {
                        opened.close();
                    }
                });
    }

    private void adopt(Connection opened) {
        if (closed || wire() != null) {
            opened.close();
            return;
        }
        close(wire);
        wire = opened;
        outage = null;
        failures = 0;
        millisUnconnected = 0;
        onChange.run();
    }

    private static void close(@Nullable Connection old) {
        if (old != null) {
            old.close();
        }
    }
}
