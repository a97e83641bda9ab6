package io.limiter.aop;

import io.limiter.InvalidCallException;
import io.limiter.engine.DefaultAcquisition;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** Returns a future at once. The method runs when the decision is in, unless the future was cancelled. */
final class FutureFlow implements Flow {

    @Override
    public Object run(LimitedCall.Intercepted intercepted) {

        CompletableFuture<Object> answer = new CompletableFuture<>();
        try {
            LimitedCall call = intercepted.begin(intercepted.currentRequest());
            Executor executor = call.eventLoopOr(intercepted.engine().callbacks());
            CompletableFuture<DefaultAcquisition> verdict = call.decideAsync(executor);
            cancelWith(answer, verdict);
            verdict.whenComplete((decided, failure) -> {
                if (failure != null) {
                    answer.completeExceptionally(failure);
                } else if (!answer.isDone()) {
                    CompletionStage<?> result = follow(call, start(call, decided), executor);
                    cancelWith(answer, result);
                    result.whenComplete((value, thrown) -> complete(answer, value, thrown));
                }
            });
        } catch (InvalidCallException e) {
            answer.completeExceptionally(e);
        }
        return answer;
    }

    /** The same outcome, once the refunds that it calls for are done. */
    static CompletableFuture<?> follow(LimitedCall call, CompletionStage<?> stage, Executor executor) {
        CompletableFuture<Object> settled = new CompletableFuture<>();
        cancelWith(settled, stage);
        stage.whenComplete((value, failure) -> {
            if (failure != null) {
                call.threw(failure);
            } else if (call.awaitsOutcome()) {
                call.produced(value);
            }
            call.settleAsync(executor).thenRun(() -> complete(settled, value, failure));
        });
        return settled;
    }

    private static CompletionStage<?> start(LimitedCall call, DefaultAcquisition verdict) {
        try {
            return DeferredThrow.thrown(call.answer(verdict)) instanceof CompletionStage<?> stage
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
