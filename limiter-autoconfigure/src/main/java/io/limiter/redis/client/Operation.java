package io.limiter.redis.client;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Something to do on one node, in one piece, and its result.
 *
 * <p>A caller that has run out of time cancels it, or a stage that depends on it. That succeeds only while it has not
 * been sent. Otherwise the result still arrives, so that the caller can undo it.
 */
public abstract class Operation<T> extends CompletableFuture<T> {

    private static final int QUEUED = 0;
    private static final int SENT = 1;
    private static final int SENT_AND_CANCELLED = 2;
    private static final int WITHDRAWN = 3;

    /** Set for one try when the slot is moving and this operation was sent on to its next owner. */
    boolean asking;

    /** Set once it is known not to work in a request with others, because their keys are apart. */
    boolean alone;

    /** How often Redis has turned it back without running it. */
    int bounces;

    /** When it was submitted, in the loop's time. */
    long submittedAt;

    /** Hears that the caller has run out of time. Set by the queue that has the operation. */
    @Nullable
    Consumer<Operation<?>> onCancel;

    private final AtomicInteger state = new AtomicInteger();
    private final Delivery delivery;

    /** What becomes of an operation when it cannot be sent at once. */
    public enum Delivery {
        /** It is shed under overload, and fails in an outage. */
        NORMAL,
        /** It goes ahead of a backlog and is never shed. It fails in an outage. */
        URGENT,
        /** It is urgent. In an outage its caller is let go, and it is sent when the node is back. */
        DURABLE
    }

    protected Operation(Delivery delivery) {
        this.delivery = delivery;
    }

    /** The key that decides where it goes. */
    protected abstract String key();

    /** Whose it is. Under overload, each owner gets an equal share of the queue. */
    protected abstract String owner();

    /** What operations are called that need the same commands and rights. Null if its errors are not to be reported. */
    protected abstract @Nullable String kind();

    /** How much of Redis's time it takes, where a plain counter is 1. */
    protected abstract int weight();

    /** Harmless commands that succeed only if an operation like this one would. Empty if there are none. */
    protected abstract List<Command> probe();

    /** A request that holds this operation, and that later ones may join. */
    protected abstract Request newRequest();

    /** Any thread may call it. */
    @Override
    public final boolean cancel(boolean interrupt) {
        if (isDone() || delivery == Delivery.DURABLE) {
            return false;
        }
        int after = state.updateAndGet(now -> now == QUEUED || now == WITHDRAWN ? WITHDRAWN : SENT_AND_CANCELLED);
        Consumer<Operation<?>> listener = onCancel;
        if (listener != null) {
            listener.accept(this);
        }
        return after == WITHDRAWN && super.cancel(interrupt);
    }

    @Override
    public final <U> CompletableFuture<U> newIncompleteFuture() {
        return new Dependent<>();
    }

    final Delivery delivery() {
        return delivery;
    }

    /** Lets the caller go on. Returns whether it is still to be sent when the node is back. */
    final boolean outlasts(RedisFault outage) {
        completeExceptionally(outage);
        return delivery == Delivery.DURABLE;
    }

    /** Returns false if its caller has withdrawn it. */
    final boolean markSent() {
        return state.compareAndSet(QUEUED, SENT);
    }

    /** Redis did not run it. Returns false if its caller has left meanwhile. */
    final boolean markQueued() {
        return state.compareAndSet(SENT, QUEUED);
    }

    private final class Dependent<U> extends CompletableFuture<U> {

        @Override
        public boolean cancel(boolean interrupt) {
            return Operation.this.cancel(interrupt);
        }

        @Override
        public <V> CompletableFuture<V> newIncompleteFuture() {
            return new Dependent<>();
        }
    }
}
