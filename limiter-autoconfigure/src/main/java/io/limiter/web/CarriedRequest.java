package io.limiter.web;

import io.limiter.expression.Request;
import org.jspecify.annotations.Nullable;

/** The request of a thread that the web stack did not give one, such as a worker that calls a blocking handler. */
public final class CarriedRequest {

    static final ThreadLocal<@Nullable Request> ON_THREAD = new ThreadLocal<>();

    private CarriedRequest() {}

    public static @Nullable Request get() {
        return ON_THREAD.get();
    }

    /** Tells this thread's request of a refusal, because WebFlux does not show what a handler throws. Returns what to throw. */
    public static RuntimeException refusedWith(RuntimeException refusal) {
        Request request = get();
        return request == null ? refusal : request.refusedWith(refusal);
    }

    /** The task, with this request on its thread. */
    public static Runnable along(@Nullable Request request, Runnable task) {
        return () -> {
            Request before = ON_THREAD.get();
            ON_THREAD.set(request);
            try {
                task.run();
            } finally {
                ON_THREAD.set(before);
            }
        };
    }
}
