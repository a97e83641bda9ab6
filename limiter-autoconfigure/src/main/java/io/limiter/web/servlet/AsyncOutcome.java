package io.limiter.web.servlet;

import io.limiter.web.HttpWeb;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpEntity;
import org.springframework.util.ObjectUtils;
import org.springframework.web.context.request.NativeWebRequest;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.context.request.async.AsyncRequestNotUsableException;
import org.springframework.web.context.request.async.CallableProcessingInterceptor;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.context.request.async.DeferredResultProcessingInterceptor;
import org.springframework.web.context.request.async.WebAsyncManager;
import org.springframework.web.context.request.async.WebAsyncTask;
import org.springframework.web.context.request.async.WebAsyncUtils;
import org.springframework.web.servlet.function.AsyncServerResponse;
import org.springframework.web.servlet.function.EntityResponse;
import org.springframework.web.servlet.function.ServerResponse;
import org.springframework.web.servlet.mvc.method.annotation.ResponseBodyEmitter;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;

/**
 * Follows a result that MVC finishes later, and reports how it ended before the response is complete. A timeout or a
 * broken connection is a cancellation, since the work may still be done.
 */
final class AsyncOutcome implements CallableProcessingInterceptor, DeferredResultProcessingInterceptor {

    /** The functional responses that stream. Their classes are not public. */
    private static final Set<String> STREAMING = Set.of("SseServerResponse", "StreamingServerResponse");

    private @Nullable BiConsumer<@Nullable Object, @Nullable Throwable> onEnd;
    private volatile @Nullable Object followed;
    private volatile boolean started;
    private volatile boolean running;
    private volatile boolean cancelled;
    private volatile boolean over;

    private AsyncOutcome() {}

    /** Call on the thread of the dispatch. */
    static AsyncOutcome watch(ServletRequestAttributes dispatch) {
        AsyncOutcome outcome = new AsyncOutcome();
        WebAsyncManager manager = WebAsyncUtils.getAsyncManager(dispatch.getRequest());
        manager.registerCallableInterceptor(outcome, outcome);
        manager.registerDeferredResultInterceptor(outcome, outcome);
        dispatch.registerDestructionCallback(
                ObjectUtils.identityToString(outcome), outcome::dispatchEnded, RequestAttributes.SCOPE_REQUEST);
        return outcome;
    }

    static boolean endsLater(@Nullable Object result) {
        return taskOf(result) != null || isValueToCome(result) || isStream(result);
    }

    /** Returns false if it is too late. */
    synchronized boolean follow(@Nullable Object result, BiConsumer<@Nullable Object, @Nullable Throwable> listener) {
        followed = result;
        boolean inTime = !over;
        onEnd = inTime ? listener : null;
        return inTime;
    }

    /** For asynchronous processing that MVC does not manage. */
    void listenTo(AsyncContext context) {
        started = true;
        context.addListener(new AsyncListener() {
            @Override
            public void onComplete(AsyncEvent event) {
                end(null, cancelled ? new CancellationException() : null);
                close();
            }

            @Override
            public void onTimeout(AsyncEvent event) {
                cancelled = true;
            }

            @Override
            public void onError(AsyncEvent event) {
                cancelled = true;
            }

            @Override
            public void onStartAsync(AsyncEvent event) {
                event.getAsyncContext().addListener(this);
            }
        });
    }

    boolean isOver() {
        return over;
    }

    @Override
    public <T> void beforeConcurrentHandling(NativeWebRequest request, Callable<T> task) {
        started = true;
    }

    @Override
    public <T> void beforeConcurrentHandling(NativeWebRequest request, DeferredResult<T> deferred) {
        started = true;
    }

    @Override
    public <T> void preProcess(NativeWebRequest request, Callable<T> task) {
        running = true;
    }

    @Override
    public <T> void postProcess(NativeWebRequest request, Callable<T> task, @Nullable Object result) {
        processed(task, result);
        running = false;
        if (over) {
            finish(true);
        }
    }

    @Override
    public <T> void postProcess(NativeWebRequest request, DeferredResult<T> deferred, @Nullable Object result) {
        processed(deferred, result);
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

    @Override
    public <T> void afterCompletion(NativeWebRequest request, Callable<T> task) {
        // A task that ignores its timeout is still at work, and its end is reported by postProcess.
        cancelled = true;
        over = true;
        if (!running) {
            finish(true);
        }
    }

    @Override
    public <T> void afterCompletion(NativeWebRequest request, DeferredResult<T> deferred) {
        finish(true);
    }

    // Spring interrupts a Callable before it tells interceptors of the timeout, and lets a DeferredResult take a broken
    // connection as its result before it tells them of that.
    private void processed(Object task, @Nullable Object result) {
        Object awaited = followed;
        Object awaitedTask = taskOf(awaited);
        if (awaited == null || (awaitedTask != null && !awaitedTask.equals(task))) {
            return;
        }
        if (cancelled
                || Thread.currentThread().isInterrupted()
                || result instanceof InterruptedException
                || result instanceof AsyncRequestNotUsableException) {
            end(null, new CancellationException());
        } else if (result instanceof Throwable failure) {
            end(null, isStream(awaited) ? HttpWeb.streamFailure(failure) : failure);
        } else if (endsLater(result)) {
            followed = result;
        } else {
            end(isStream(awaited) ? awaited : result, null);
        }
    }

    // With no asynchronous processing, the result was used up in the application. Only a task's end is then unknown.
    private void dispatchEnded() {
        if (!started) {
            finish(taskOf(followed) != null);
        }
    }

    private void finish(boolean unknown) {
        end(followed, unknown ? new CancellationException() : null);
        close();
    }

    // The first end of a request can still read its status. A listener that came in just after that is told here.
    private void close() {
        over = true;
        end(null, new CancellationException());
    }

    private void end(@Nullable Object result, @Nullable Throwable failure) {
        BiConsumer<@Nullable Object, @Nullable Throwable> listener;
        synchronized (this) {
            listener = onEnd;
            onEnd = null;
        }
        if (listener != null) {
            listener.accept(result, failure);
        }
    }

    /** The object by which MVC's interceptors will know this result, if it is the application's own. */
    private static @Nullable Object taskOf(@Nullable Object result) {
        if (result instanceof WebAsyncTask<?> task) {
            return task.getCallable();
        }
        return result instanceof Callable<?> || result instanceof DeferredResult<?> ? result : null;
    }

    private static boolean isValueToCome(@Nullable Object result) {
        return (ServletWeb.MVC_PRESENT && result instanceof AsyncServerResponse) || HttpWeb.isAsynchronous(result);
    }

    private static boolean isStream(@Nullable Object result) {
        if (!ServletWeb.MVC_PRESENT) {
            return false;
        }
        if (result instanceof HttpEntity<?> entity) {
            return isStream(entity.getBody()) || HttpWeb.isAsynchronous(entity.getBody());
        }
        if (result instanceof EntityResponse<?> response) {
            return HttpWeb.isAsynchronous(response.entity());
        }
        return result instanceof ResponseBodyEmitter
                || result instanceof StreamingResponseBody
                || (result instanceof ServerResponse
                        && STREAMING.contains(result.getClass().getSimpleName()));
    }
}
