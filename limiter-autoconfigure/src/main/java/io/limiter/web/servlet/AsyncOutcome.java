package io.limiter.web.servlet;

import java.util.concurrent.Callable;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.web.context.request.NativeWebRequest;
import org.springframework.web.context.request.async.AsyncRequestNotUsableException;
import org.springframework.web.context.request.async.CallableProcessingInterceptor;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.context.request.async.DeferredResultProcessingInterceptor;

/**
 * Reports how a {@code Callable} or {@code DeferredResult} ended, before the response is written. A timeout or a broken
 * connection is a cancellation: the work may still be done, so it is not reported.
 */
final class AsyncOutcome implements CallableProcessingInterceptor, DeferredResultProcessingInterceptor {

    private final Object followed;
    private final Consumer<@Nullable Object> onEnd;
    private volatile boolean cancelled;

    AsyncOutcome(Object followed, Consumer<@Nullable Object> onEnd) {
        this.followed = followed;
        this.onEnd = onEnd;
    }

    @Override
    public <T> void postProcess(NativeWebRequest request, Callable<T> task, @Nullable Object result) {
        report(task, result);
    }

    @Override
    public <T> void postProcess(NativeWebRequest request, DeferredResult<T> deferred, @Nullable Object result) {
        report(deferred, result);
    }

    @Override
    public <T> Object handleTimeout(NativeWebRequest request, Callable<T> task) {
        cancelled = true;
        return RESULT_NONE;
    }

    @Override
    public <T> boolean handleTimeout(NativeWebRequest request, DeferredResult<T> deferred) {
        cancelled = true;
        return true;
    }

    @Override
    public <T> Object handleError(NativeWebRequest request, Callable<T> task, Throwable failure) {
        return handleTimeout(request, task);
    }

    @Override
    public <T> boolean handleError(NativeWebRequest request, DeferredResult<T> deferred, Throwable failure) {
        return handleTimeout(request, deferred);
    }

    // Spring interrupts a Callable before it tells interceptors of the timeout, and lets a DeferredResult take a broken
    // connection as its result before it tells them of that.
    private void report(Object ended, @Nullable Object result) {
        boolean cutShort = cancelled
                || Thread.currentThread().isInterrupted()
                || result instanceof InterruptedException
                || result instanceof AsyncRequestNotUsableException;
        if (ended.equals(followed) && !cutShort) {
            onEnd.accept(result);
        }
    }
}
