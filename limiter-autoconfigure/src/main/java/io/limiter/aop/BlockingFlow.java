package io.limiter.aop;

import io.limiter.engine.DefaultAcquisition;
import io.limiter.expression.Request;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;

/** The caller's thread waits for the decision, and runs the method. */
final class BlockingFlow implements CallFlow {

    @Override
    public @Nullable Object run(LimitedCall call) throws Throwable {
        DefaultAcquisition acquisition = call.acquire();
        Object result;
        try {
            result = proceed(call, acquisition);
        } catch (Throwable failure) {
            RunningCall failed = call.running();
            if (failed != null) {
                failed.end(null, failure);
            }
            throw failure;
        }
        RunningCall running = call.running();
        return running == null ? result : end(call, running, result);
    }

    @Override
    public @Nullable Object resume(ProxyMethodInvocation invocation) throws Throwable {
        return invocation.proceed();
    }

    private static @Nullable Object proceed(LimitedCall call, DefaultAcquisition acquisition) throws Throwable {
        try {
            return call.proceed(acquisition);
        } catch (Throwable failure) {
            return call.recover(failure);
        }
    }

    private static @Nullable Object end(LimitedCall call, RunningCall running, @Nullable Object result) {
        if (result instanceof CompletionStage<?> stage) {
            Request request = call.request();
            if (request != null) {
                request.watch();
            }
            CompletableFuture<?> ended = FutureFlow.follow(running, stage, call.callbacks());
            return call.method().method().getReturnType().isInstance(ended) ? ended : stage;
        }
        Object observed = running.observe(result);
        running.end(observed, null);
        return observed;
    }
}
