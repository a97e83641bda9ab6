package io.limiter.aop;

import io.limiter.Charge;
import io.limiter.engine.DefaultAcquisition;
import io.limiter.engine.Permit;
import io.limiter.expression.Request;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.springframework.validation.Errors;

/** An admitted call whose limits must hear how it ends. It reads that end as an outcome, and reports it once. */
final class RunningCall {

    /** The result of a stream, whose elements have been noted one by one. */
    static final Object NO_RESULT = new Object();

    private static final int LOWEST_ERROR = 400;
    private static final CompletableFuture<Void> DONE = CompletableFuture.completedFuture(null);

    private final LimitedCall call;
    private final DefaultAcquisition acquisition;
    private final @Nullable Request request;
    private final @Nullable ActualCosts costs;
    private int status;
    private boolean metFailureIf;
    private boolean concluded;
    private volatile boolean followedByRequest;

    RunningCall(LimitedCall call, DefaultAcquisition acquisition) {
        this.call = call;
        this.acquisition = acquisition;
        this.request = call.request();
        this.costs = ActualCosts.of(call, acquisition);
    }

    /** The result to hand on. If it wraps a stream whose elements tell their cost, they will be seen here. */
    @Nullable
    Object observe(@Nullable Object result) {
        return costs == null ? result : costs.observeBody(result);
    }

    /** Notes a result, or one element of a stream. */
    void produced(@Nullable Object result) {
        status = Math.max(status, call.context().statusOf(result));
        acquisition.failedFor(permit -> status >= LOWEST_ERROR || meetsFailureIf(permit, result));
        if (costs != null && status < LOWEST_ERROR) {
            costs.note(result);
        }
    }

    /** Ends the call on its caller's thread, which waits for the refunds, so that its next try finds them. */
    void end(@Nullable Object result, @Nullable Throwable failure) {
        if (failure != null || !isFollowedByRequest(result)) {
            try {
                conclude(result, failure).join();
            } finally {
                acquisition.close();
            }
        }
    }

    /** {@link #end}, without blocking. The future never fails. */
    CompletableFuture<?> endAsync(@Nullable Object result, @Nullable Throwable failure, Executor executor) {
        if (failure == null && isFollowedByRequest(result)) {
            return DONE;
        }
        CompletableFuture<?> paused;
        CompletableFuture<?> closed;
        try {
            paused = conclude(result, failure);
        } finally {
            closed = acquisition.closeAsync(executor);
        }
        return paused.isDone() ? closed : paused.runAfterBothAsync(closed, () -> {}, executor);
    }

    /** The caller has left. The work may still have been done, so the charges stay. */
    void cancel() {
        if (!followedByRequest) {
            endAsync(null, new CancellationException(), call.callbacks());
        }
    }

    // The web stack finishes some results later, such as a DeferredResult or a streamed body.
    private boolean isFollowedByRequest(@Nullable Object result) {
        if (request == null || call.context().statusOf(result) >= LOWEST_ERROR) {
            return false;
        }
        followedByRequest = true;
        boolean follows = request.follow(result, this::endWithRequest);
        followedByRequest = follows;
        return follows;
    }

    // This may be an event loop, where closing does not wait.
    private void endWithRequest(@Nullable Object result, @Nullable Throwable failure) {
        try {
            conclude(result, failure);
        } finally {
            acquisition.close();
        }
    }

    /** Tells the acquisition all there is to know before it closes. The future is that of a provider's pause. */
    @SuppressWarnings("ReferenceEquality") // A result's own equals is application code.
    private CompletableFuture<?> conclude(@Nullable Object result, @Nullable Throwable failure) {
        synchronized (this) {
            if (concluded) {
                return DONE;
            }
            concluded = true;
        }
        OutboundStage outbound = call.outbound();
        if (outbound != null && outbound.endedInRefusal()) {
            if (!outbound.hasRun()) {
                acquisition.abandonAsync();
            }
            return DONE;
        }
        if (failure == null) {
            if (result != NO_RESULT) {
                produced(result);
            }
            if (!showsError()) {
                succeeded();
            }
        } else if (failure instanceof CancellationException || failure.getCause() instanceof CancellationException) {
            acquisition.cancelled();
            settle();
        }
        return ProviderPause.apply(
                call.context().enforcer(), acquisition.permits(), failure == null ? result : failure);
    }

    private void succeeded() {
        acquisition.succeeded();
        settle();
        if (!metFailureIf) {
            Forwards.noteCharged(call, acquisition, Charge.ON_SUCCESS);
        }
    }

    private void settle() {
        if (costs != null) {
            costs.settle();
        }
    }

    private boolean meetsFailureIf(Permit permit, @Nullable Object result) {
        boolean fails = call.operationOf(permit)
                .expressions()
                .isFailure(call.arguments(), request, result, permit.limit().charge());
        metFailureIf |= fails;
        return fails;
    }

    private boolean showsError() {
        for (Object argument : call.arguments()) {
            if (argument instanceof Errors form && form.hasErrors()) {
                return true;
            }
        }
        return (status == 0 ? call.method().declaresError() : status >= LOWEST_ERROR)
                || (request != null && request.status() >= LOWEST_ERROR);
    }
}
