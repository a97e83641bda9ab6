package io.limiter.redis.client;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Takes operations for one node, and sends them in batches as its pipeline has room. A lone operation leaves at once.
 * What could not be answered in time is shed rather than sent.
 */
final class NodeQueue {

    private static final int IN_FLIGHT_PER_GROUPED = 12;
    private static final int LIGHTEST_TO_SPLIT = 16;

    private final Queue<Operation<?>> inbox = new ConcurrentLinkedQueue<>();
    private final AtomicInteger inboxSize = new AtomicInteger();

    /** True while the loop is certain to look at the inbox without being woken. */
    private final AtomicBoolean attended = new AtomicBoolean();

    private final FairQueue waiting = new FairQueue();
    private final Runnable flush = this::flush;
    private final Consumer<Operation<?>> timedOut = this::timedOut;
    private final @Nullable Endpoint endpoint;
    private final ConnectionContext context;
    private final NodeConnection connection;
    private final RejectionHandler rejections;
    private final CompletionException overloaded;
    private volatile @Nullable Consumer<Operation<?>> successor;

    /** Whether all that waits has outlasted the present outage. */
    private boolean holding;

    /** Whether the pipeline had no room at the last flush, so that callers do not wake the loop. */
    private boolean blocked;

    /** Operations that are sent and not yet answered. */
    private int inFlight;

    /** Deals with what a node answered with an error. */
    @FunctionalInterface
    interface RejectionHandler {

        void onRejection(NodeQueue node, Batch.Rejection rejection);
    }

    NodeQueue(@Nullable Endpoint endpoint, ConnectionContext context, RejectionHandler rejections) {
        this.endpoint = endpoint;
        this.context = context;
        this.rejections = rejections;
        this.connection = new NodeConnection(endpoint, context);
        // Wrapped here, once, or each stage that depends on a shed operation would wrap it, with a stack trace.
        this.overloaded = new CompletionException(
                new RejectedExecutionException("more calls are waiting than Redis can answer in time"));
    }

    @Nullable
    Endpoint endpoint() {
        return endpoint;
    }

    NodeConnection connection() {
        return connection;
    }

    /** Any thread may call it. */
    void submit(Operation<?> operation) {
        RedisFault outage = successor == null ? connection.outage() : null;
        if (outage != null && !operation.outlasts(outage)) {
            return;
        }
        if (inboxSize.incrementAndGet() > FairQueue.CAPACITY && operation.delivery() == Operation.Delivery.NORMAL) {
            inboxSize.decrementAndGet();
            shed(operation);
            return;
        }
        operation.onCancel = timedOut;
        inbox.add(operation);
        if (!attended.get() && attended.compareAndSet(false, true)) {
            context.execute(flush);
        }
    }

    void tick() {
        connection.tick();
        flush();
    }

    boolean isIdle() {
        Pipeline pipeline = connection.pipeline();
        return connection.outage() != null
                || (inbox.isEmpty() && waiting.isEmpty() && (pipeline == null || !pipeline.carriesOperations()));
    }

    /** Takes back the operations that are waiting. */
    List<Operation<?>> drain() {
        readInbox();
        return waiting.drain();
    }

    /** Closes the connection, and passes on what is waiting here and all that still arrives. */
    void retire(Consumer<Operation<?>> next) {
        successor = next;
        connection.close();
        flush();
    }

    private void flush() {
        attended.set(true);
        do {
            readInbox();
            blocked = !dispatch();
            if (blocked) {
                return; // The next reply, or the next tick, comes back here.
            }
            attended.set(false);
        } while (!inbox.isEmpty() && attended.compareAndSet(false, true));
    }

    private void readInbox() {
        int read = 0;
        for (int most = inboxSize.get(); read < most; read++) {
            Operation<?> operation = inbox.poll();
            if (operation == null) {
                break;
            }
            holding = false;
            Operation<?> evicted = waiting.add(operation);
            if (evicted != null) {
                shed(evicted);
            }
        }
        inboxSize.addAndGet(-read);
    }

    /** Returns whether a new operation could leave at once. */
    private boolean dispatch() {
        Consumer<Operation<?>> next = successor;
        if (next != null) {
            waiting.drain().forEach(next);
            return true;
        }
        RedisFault outage = connection.outage();
        if (outage != null && !holding) {
            waiting.drain().stream()
                    .filter(operation -> operation.outlasts(outage))
                    .forEach(waiting::add);
        }
        holding = outage != null;
        Pipeline pipeline = connection.pipeline();
        while (pipeline != null && pipeline.hasRoom()) {
            if (waiting.isEmpty()) {
                return true;
            }
            send(nextBatch(pipeline), pipeline);
        }
        return false;
    }

    private Batch nextBatch(Pipeline pipeline) {
        long spare = context.timeoutMillis() - pipeline.networkMillis();
        long submittedTooEarly = context.now() - Math.max(2 * ConnectionContext.TICK_MILLIS, spare / 2);
        Batch batch = new Batch(context.sharding());
        while (!batch.isFull() && !waiting.isEmpty()) {
            Operation<?> operation = requireNonNull(waiting.poll());
            // Without a backlog, one that waited for a stall or for a connection keeps its chance.
            if (operation.submittedAt < submittedTooEarly
                    && operation.delivery() == Operation.Delivery.NORMAL
                    && waiting.hasBacklog()) {
                shed(operation);
            } else if (operation.markSent()) {
                batch.add(operation);
                connection.noteSent(operation);
            }
        }
        return batch;
    }

    private void send(Batch batch, Pipeline pipeline) {
        if (batch.size() == 0) {
            return;
        }
        long start = System.nanoTime();
        inFlight += batch.size();
        pipeline.send(batch.commands(pipeline.loadedScripts()), batch.weight()).whenComplete((replies, failure) -> {
            inFlight -= batch.size();
            if (failure != null) {
                lose(batch, RedisFault.of(failure));
                return;
            }
            if (batch.servesCallers()) {
                context.listener().onBatch(batch.size(), System.nanoTime() - start);
            }
            batch.complete(replies, left -> sendEarly(batch, left, pipeline))
                    .forEach(rejection -> rejections.onRejection(this, rejection));
            if (blocked) {
                flush();
            }
        });
    }

    // Waking callers takes about as long as Redis does. So those that are back leave before the rest are woken, and
    // both kinds of work go on at once. Near Redis that makes two halves, which pays only if the batch was heavy. Far
    // from it, it keeps the callers from bunching into one batch: few callers leave one by one, many in small groups.
    private void sendEarly(Batch answered, int leftToWake, Pipeline pipeline) {
        int enough = pipeline.isDeep()
                ? 1 + (inFlight + leftToWake) / IN_FLIGHT_PER_GROUPED
                : answered.weight() >= LIGHTEST_TO_SPLIT ? leftToWake : Integer.MAX_VALUE;
        if (inboxSize.get() + waiting.size() >= enough && pipeline.hasRoom()) {
            flush();
        }
    }

    private void lose(Batch batch, RedisFault fault) {
        if (batch.servesCallers() && connection.outage() == null && successor == null) {
            context.incidents().report(new Fault(Fault.Type.CONNECTION_LOST, endpoint, "", fault.reason()));
        }
        batch.fail(fault);
    }

    // Called on the thread that cancels the operation.
    private void timedOut(Operation<?> operation) {
        if (connection.isKeepingUp()) {
            noteShed(operation);
        } else {
            context.execute(() -> {
                connection.timedOut();
                flush();
            });
        }
    }

    private void shed(Operation<?> operation) {
        operation.onCancel = null;
        if (!operation.isDone()) {
            context.shedding().execute(() -> {
                noteShed(operation);
                operation.completeExceptionally(overloaded);
            });
        }
    }

    private void noteShed(Operation<?> operation) {
        context.incidents().report(new Fault(Fault.Type.OVERLOADED, endpoint, operation.owner(), ""));
        context.listener().onShed(operation.owner());
    }
}
