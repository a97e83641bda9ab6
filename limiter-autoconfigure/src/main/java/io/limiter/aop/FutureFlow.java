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
final class FutureFlow implements CallFlow {

    @Override
    public Object run(LimitedCall call) {
        Request request = call.currentRequest();
        Executor executor = CallFlow.eventLoopOr(request, call.callbacks());
        CompletableFuture<DefaultAcquisition> decision;
        try {
            decision = call.acquireAsync(request, executor);
        } catch (InvalidCallException e) {
            return CompletableFuture.failedFuture(e);
        }
        CompletableFuture<Object> answer = new CompletableFuture<>();
        // The caller may also leave by completing the future itself, as orTimeout does.
        answer.whenComplete((_, _) -> decision.cancel(false));
        decision.whenComplete((acquisition, failure) -> {
            if (failure != null) {
                answer.completeExceptionally(failure);
            } else if (answer.isDone()) {
                acquisition.abandonAsync();
            } else {
                CompletionStage<?> result = start(call, acquisition);
                RunningCall running = call.running();
                relay(running == null ? result : follow(running, result, executor), answer);
            }
        });
        return answer;
    }

    /** The same outcome, once the refunds that it calls for are done. */
    static CompletableFuture<?> follow(RunningCall call, CompletionStage<?> stage, Executor executor) {
        CompletableFuture<Object> ended = new CompletableFuture<>();
        cancelWith(ended, stage);
        stage.whenComplete((value, failure) -> {
            Object result = call.observe(value);
            call.endAsync(result, failure, executor).whenComplete((_, _) -> complete(ended, result, failure));
        });
        return ended;
    }

    private static CompletionStage<?> start(LimitedCall call, DefaultAcquisition acquisition) {
        CompletionStage<?> result = stage(() -> call.proceed(acquisition));
        if (call.outbound() == null) {
            return result;
        }
        CompletableFuture<Object> recovered = new CompletableFuture<>();
        cancelWith(recovered, result);
        result.whenComplete(
                (_, failure) -> relay(failure == null ? result : stage(() -> call.recover(failure)), recovered));
        return recovered;
    }

    private static CompletionStage<?> stage(Answer answer) {
        try {
            return DeferredThrow.thrown(answer.get()) instanceof CompletionStage<?> stage
                    ? stage
                    : CompletableFuture.completedFuture(null);
        } catch (Throwable failure) {
            return CompletableFuture.failedFuture(failure);
        }
    }

    private static void relay(CompletionStage<?> inner, CompletableFuture<Object> outer) {
        cancelWith(outer, inner);
        inner.whenComplete((value, failure) -> complete(outer, value, failure));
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
        outer.whenComplete((_, _) -> {
            if (outer.isCancelled() && inner instanceof Future<?> future) {
                future.cancel(false);
            }
        });
    }
}
