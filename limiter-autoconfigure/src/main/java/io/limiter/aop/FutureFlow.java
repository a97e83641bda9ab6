package io.limiter.aop;

import io.limiter.InvalidCallException;
import io.limiter.engine.DefaultAcquisition;
import io.limiter.expression.Request;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** Returns a future at once. The method runs when the decision is in, unless the future was cancelled. */
final class FutureFlow implements AsyncFlow {

    @Override
    public Object run(LimitedCall call) {
        Request request = call.currentRequest();
        Executor executor = AsyncFlow.eventLoopOr(request, call.callbacks());
        CompletableFuture<DefaultAcquisition> decision;
        try {
            decision = call.acquireAsync(request, executor);
        } catch (InvalidCallException e) {
            return CompletableFuture.failedFuture(e);
        }
        CompletableFuture<Object> answer = new CompletableFuture<>();
        // The caller may also leave by completing the future itself, as orTimeout does.
        answer.whenComplete((value, failure) -> decision.cancel(false));
        decision.whenComplete((acquisition, failure) -> {
            if (failure != null) {
                answer.completeExceptionally(failure);
            } else if (answer.isDone()) {
                acquisition.abandonAsync();
            } else {
                CompletionStage<?> result = follow(call, start(call, acquisition), executor);
                cancelWith(answer, result);
                result.whenComplete((value, thrown) -> complete(answer, value, thrown));
            }
        });
        return answer;
    }

    /** The same outcome, once the refunds that it calls for are done. */
    static CompletableFuture<?> follow(LimitedCall call, CompletionStage<?> stage, Executor executor) {
        CompletableFuture<Object> ended = new CompletableFuture<>();
        cancelWith(ended, stage);
        stage.whenComplete((value, failure) ->
                call.endAsync(value, failure, executor).thenRun(() -> complete(ended, value, failure)));
        return ended;
    }

    private static CompletionStage<?> start(LimitedCall call, DefaultAcquisition acquisition) {
        try {
            return DeferredThrow.thrown(call.proceed(acquisition)) instanceof CompletionStage<?> stage
                    ? stage
                    : CompletableFuture.completedFuture(null);
        } catch (Throwable failure) {
            return CompletableFuture.failedFuture(failure);
        }
    }

    private static void complete(
            CompletableFuture<Object> future, @Nullable Object value, @Nullable Throwable failure) {
        if (failure == null) {
            future.complete(value);
        } else {
            future.completeExceptionally(failure);
        }
    }

    private static void cancelWith(CompletableFuture<?> outer, CompletionStage<?> inner) {
        outer.whenComplete((value, failure) -> {
            if (outer.isCancelled() && inner instanceof Future<?> future) {
                future.cancel(false);
            }
        });
    }
}
