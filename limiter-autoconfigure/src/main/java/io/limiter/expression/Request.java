package io.limiter.expression;

import io.limiter.Decision;
import io.limiter.PermitRequest;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** What a limited call needs of the HTTP request that it serves. */
public interface Request {

    @Nullable
    String clientIp();

    @Nullable
    String clientAddress();

    /** Whether the client is in {@code limiter.exempt}, and so passes every inbound limit. */
    boolean isExempt();

    /** Null when anonymous. */
    @Nullable
    String principalName();

    /** The first header of this name, in any letter case. */
    @Nullable
    String header(String name);

    /** Puts the counts in the response's headers. */
    void show(List<? extends Decision> decisions);

    /** The response's status so far. */
    int status();

    /** Whether the calling thread is the request's own, which may wait, and holds state that the method may need. */
    default boolean ownsThread() {
        return false;
    }

    /** The event loop that serves the request, if one does. An asynchronous call continues there. */
    default @Nullable Executor eventLoop() {
        return null;
    }

    /** Hears that a call is about to end in this exception. Returns the one to throw, in the request's language. */
    default RuntimeException refusedWith(RuntimeException refusal) {
        return refusal;
    }

    /** Notes that a filter has counted the request for this limit. */
    default void markCounted(String limit) {}

    /** Whether {@link #markCounted} was called for this limit during the same HTTP request. */
    default boolean isCounted(String limit) {
        return false;
    }

    /** Notes what a handler's limits have charged, for a later dispatch of this request. */
    default void charged(PermitRequest request) {}

    /** What {@link #charged} noted. Empty unless this is a forward, an include or another later dispatch. */
    default List<PermitRequest> chargedEarlier() {
        return List.of();
    }

    /** Runs the task if the client leaves, where the server tells of that while a handler blocks. */
    default void onDisconnect(Runnable task) {}

    /** Call on the request's own thread if the outcome will be known on another, so that it can be read there. */
    default void watch() {}

    /**
     * If the framework will finish this result later, arranges for {@code onEnd} to hear how, and returns true. It gets
     * the final value or a failure. A stream's final value is the result itself. An end that leaves the outcome unknown,
     * such as a timeout or a client that left, is a {@link CancellationException}.
     */
    boolean follow(@Nullable Object result, BiConsumer<@Nullable Object, @Nullable Throwable> onEnd);
}
