package io.limiter.aop;

import io.limiter.Decision;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What a limited call needs of the HTTP request that it serves. */
public interface Request {

    @Nullable
    String clientIp();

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

    /** Hears that a call is about to end in this exception. */
    default void refusedWith(RuntimeException refusal) {}

    /**
     * If the framework will finish this result later, arranges for {@code onEnd} to get the value or exception that it
     * ends in, and returns true.
     */
    default boolean follow(Object result, Consumer<@Nullable Object> onEnd) {
        return false;
    }
}
