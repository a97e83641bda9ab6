package io.limiter.aop;

import io.limiter.expression.Request;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;

/**
 * Carries a call's outbound limits past its retries and caching to the {@link OutboundAdvisor}, and their answer back.
 * A refusal travels back as an exception even where there is a fallback, so that no cache keeps the fallback's result.
 */
final class OutboundStage {

    private static final String ATTRIBUTE = OutboundStage.class.getName();

    private final CallContext context;
    private final LimitedMethod method;
    private final @Nullable Request request;

    /** One bit for each of the method's operations. */
    private final int operations;

    private volatile boolean ran;
    private volatile @Nullable Refusal refusal;

    private record Refusal(
            RuntimeException exception, @Nullable Answer substitute) {}

    OutboundStage(CallContext context, LimitedMethod method, @Nullable Request request, int operations) {
        this.context = context;
        this.method = method;
        this.request = request;
        this.operations = operations;
    }

    /** Decides one attempt of a call that has outbound limits. Any other call passes. */
    static @Nullable Object attempt(MethodInvocation invocation) throws Throwable {
        ProxyMethodInvocation attempt = (ProxyMethodInvocation) invocation;
        return attempt.getUserAttribute(ATTRIBUTE) instanceof OutboundStage stage
                ? DeferredThrow.thrown(new LimitedCall(stage.context, stage.method, attempt, stage).run())
                : invocation.proceed();
    }

    void attachTo(ProxyMethodInvocation invocation) {
        invocation.setUserAttribute(ATTRIBUTE, this);
    }

    @Nullable
    Request request() {
        return request;
    }

    boolean decides(int operation) {
        return (operations & 1 << operation) != 0;
    }

    void admitted() {
        ran = true;
        refusal = null;
    }

    void refused(RuntimeException exception, @Nullable Answer substitute) {
        refusal = new Refusal(exception, substitute);
    }

    /** Whether any attempt reached the method. */
    boolean hasRun() {
        return ran;
    }

    boolean endedInRefusal() {
        return refusal != null;
    }

    /** Null unless the last refusal caused this failure, and has a substitute. */
    @Nullable
    Answer substituteFor(Throwable failure) {
        Refusal last = refusal;
        return last != null && Causes.of(failure).anyMatch(last.exception::equals) ? last.substitute : null;
    }
}
