package io.limiter.aop;

import static java.util.Objects.requireNonNull;

import io.limiter.engine.Enforcer;
import io.limiter.expression.WebStack;
import io.limiter.limits.LimitRegistry;
import java.lang.reflect.Method;
import java.util.concurrent.CountDownLatch;
import java.util.function.BiPredicate;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.aspectj.lang.annotation.Around;
import org.aspectj.lang.annotation.Aspect;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.aspectj.AspectJExpressionPointcut;
import org.springframework.aop.interceptor.ExposeInvocationInterceptor;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.StaticMethodMatcherPointcut;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.Ordered;

/** Intercepts the calls of limited methods. */
@Aspect
public final class RateLimitAspect implements Ordered, AutoCloseable {

    /** After Spring Security's checks (100 to 600), and outside transactions and caching, which come last. */
    static final int ORDER = 1017;

    /** Unlike {@code @annotation}, which Spring tests again on every call, this is settled once for each method. */
    private static final String ANNOTATED =
            "execution(@io.limiter.RateLimited * *(..)) || execution(@io.limiter.RateLimited.List * *(..))";

    private final LimitedMethods methods;
    private final CallContext context;

    public RateLimitAspect(
            LimitedMethods methods,
            LimitRegistry limits,
            Enforcer enforcer,
            @Nullable WebStack web,
            ConfigurableApplicationContext application) {
        this.methods = methods;
        this.context = new CallContext(enforcer, limits, web, application::isClosed, new CountDownLatch(1));
    }

    /** Takes the limited methods that AspectJ misses, and only those: inherited, composed and type-level annotations. */
    public static Advisor advisorForTheRest(Supplier<RateLimitAspect> aspect) {
        AspectJExpressionPointcut annotated = new AspectJExpressionPointcut();
        annotated.setExpression(ANNOTATED);
        return advisor(
                ORDER,
                (method, type) -> !annotated.matches(method, type),
                invocation -> aspect.get().intercept(invocation));
    }

    /**
     * Stands just outside the aspect, and throws the {@link DeferredThrow} that it returns. It also exposes the invocation
     * for the aspect. Advice further out may have proceeded with a copy, and the original would lead here a second time.
     */
    public static Advisor advisorForRefusals() {
        return advisor(
                ORDER - 1,
                (_, _) -> true,
                invocation -> DeferredThrow.thrown(ExposeInvocationInterceptor.INSTANCE.invoke(invocation)));
    }

    /** Proceeds through Spring's invocation rather than the join point, as that can be resumed on another thread. */
    @Around(ANNOTATED)
    public @Nullable Object limit() throws Throwable {
        return intercept(ExposeInvocationInterceptor.currentInvocation());
    }

    @Override
    public int getOrder() {
        return ORDER;
    }

    @Override
    public void close() {
        context.closed().countDown();
    }

    private @Nullable Object intercept(MethodInvocation invocation) throws Throwable {
        LimitedMethod method = methods.get(
                invocation.getMethod(), requireNonNull(invocation.getThis()).getClass());
        return new LimitedCall(context, method, (ProxyMethodInvocation) invocation, null).run();
    }

    static Advisor advisor(int order, BiPredicate<Method, Class<?>> ofTheLimited, MethodInterceptor advice) {
        StaticMethodMatcherPointcut pointcut = new StaticMethodMatcherPointcut() {
            @Override
            public boolean matches(Method method, Class<?> type) {
                return Annotations.isLimited(method, type) && ofTheLimited.test(method, type);
            }
        };
        pointcut.setClassFilter(type -> !Annotations.of(type).isEmpty());
        DefaultPointcutAdvisor advisor = new DefaultPointcutAdvisor(pointcut, advice);
        advisor.setOrder(order);
        return advisor;
    }
}
