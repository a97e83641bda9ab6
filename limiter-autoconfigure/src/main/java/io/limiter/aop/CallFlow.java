package io.limiter.aop;

import io.limiter.InvalidLimitException;
import io.limiter.expression.Request;
import java.lang.reflect.Method;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.interceptor.ExposeInvocationInterceptor;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.scheduling.annotation.Async;

/** How a call is decided and run. The method's return type picks one. */
interface CallFlow {

    /** The result, or a {@link DeferredThrow}. */
    @Nullable
    Object run(LimitedCall call) throws Throwable;

    /** Calls the later advice and the method. That may happen more than once, and on a thread that has no invocation. */
    default @Nullable Object resume(ProxyMethodInvocation invocation) throws Throwable {
        return ExposeInvocationInterceptor.INSTANCE.invoke(invocation.invocableClone());
    }

    /** The request's event loop, or else the given executor. */
    static Executor eventLoopOr(@Nullable Request request, Executor otherwise) {
        Executor loop = request == null ? null : request.eventLoop();
        return loop == null ? otherwise : loop;
    }

    static CallFlow of(Class<?> type, Method method) {
        Class<?> returns = method.getReturnType();
        Kotlin.checkLibraries(method);
        if (Kotlin.isSuspending(method)) {
            return ReactiveFlow.suspending(Kotlin.returnsFlow(method));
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
        return Kotlin.isSuspending(method)
                || (!CompletionStage.class.isAssignableFrom(returns)
                        && ReactiveAdapterRegistry.getSharedInstance().getAdapter(returns) != null);
    }
}
