package io.limiter.aop;

import io.limiter.engine.DefaultAcquisition;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** The caller's thread waits for the decision, and runs the method. */
final class BlockingFlow implements Flow {

    @Override
    public @Nullable Object run(LimitedCall.Intercepted intercepted) throws Throwable {
        LimitedCall call = intercepted.begin(intercepted.currentRequest());
        DefaultAcquisition verdict = call.decide();
        Object result;
        try {
            result = call.answer(verdict);
        } catch (Throwable failure) {
            if (call.awaitsOutcome()) {
                call.threw(failure);
                call.settle();
            }
            throw failure;
        }
        if (!call.awaitsOutcome() || call.isFollowedLater(result)) {
            return result;
        }
        if (result instanceof CompletionStage<?> stage) {
            CompletableFuture<?> settled =
                    FutureFlow.follow(call, stage, intercepted.engine().callbacks());
            return intercepted.method().method().getReturnType().isInstance(settled) ? settled : stage;
        }
        call.produced(result);
        call.settle();
        return result;
    }
}
