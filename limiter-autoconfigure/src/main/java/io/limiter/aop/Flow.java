package io.limiter.aop;

import io.limiter.InvalidLimitException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.scheduling.annotation.Async;

/** How a call is decided, run and followed to its outcome. The method's return type picks one. */
interface Flow {

    @Nullable
    Object run(LimitedCall.Intercepted intercepted) throws Throwable;

    static Flow of(Class<?> type, Method method) {
        Class<?> returns = method.getReturnType();
        if (Arrays.stream(method.getParameterTypes())
                .anyMatch(p -> p.getName().equals("kotlin.coroutines.Continuation"))) {
            throw new InvalidLimitException(
                    "A Kotlin suspend function cannot be limited.",
                    "Return Mono, as in mono { ... }, or call RateLimiter.tryAcquireAsync.");
        }
        if (isReactive(method)) {
            return new ReactiveFlow(returns);
        }
        // An @Async method is already on its executor's thread, which is where its body must stay.
        if (!CompletionStage.class.isAssignableFrom(returns)
                || AnnotatedElementUtils.hasAnnotation(method, Async.class)
                || AnnotatedElementUtils.hasAnnotation(type, Async.class)) {
            return new BlockingFlow();
        }
        if (!returns.isAssignableFrom(CompletableFuture.class)) {
            throw new InvalidLimitException(
                    "The limiter cannot make a " + returns.getSimpleName() + " to return.",
                    "Return CompletableFuture or CompletionStage.");
        }
        return new FutureFlow();
    }

    static boolean isReactive(Method method) {
        Class<?> returns = method.getReturnType();
        return !CompletionStage.class.isAssignableFrom(returns)
                && ReactiveAdapterRegistry.getSharedInstance().getAdapter(returns) != null;
    }
}
