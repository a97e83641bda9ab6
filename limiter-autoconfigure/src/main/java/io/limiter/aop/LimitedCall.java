package io.limiter.aop;

import io.limiter.Charge;
import io.limiter.PermitRequest;
import io.limiter.RateLimit;
import io.limiter.RateLimitExceededException;
import io.limiter.Window;
import io.limiter.engine.DefaultAcquisition;
import io.limiter.engine.Permit;
import io.limiter.expression.Request;
import io.limiter.limits.ActiveLimit;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;

/** One call of a limited method: what it asks of its limits, and whether the method or something else answers it. */
final class LimitedCall {

    private final CallContext context;
    private final LimitedMethod method;
    private final ProxyMethodInvocation invocation;

    /** Set if this is one attempt of a call, further in, for which only outbound limits are left to decide. */
    private final @Nullable OutboundStage attemptOf;

    /** What each of the method's operations asks; null where its limit does not apply. */
    private final @Nullable PermitRequest[] asked;

    private @Nullable Request request;
    private @Nullable OutboundStage outbound;
    private @Nullable RunningCall running;
    private boolean readsResult;

    LimitedCall(
            CallContext context,
            LimitedMethod method,
            ProxyMethodInvocation invocation,
            @Nullable OutboundStage attemptOf) {
        this.context = context;
        this.method = method;
        this.invocation = invocation;
        this.attemptOf = attemptOf;
        this.asked = new PermitRequest[method.operations().size()];
    }

    /** The same call, for another subscription. */
    LimitedCall again() {
        return new LimitedCall(context, method, invocation, attemptOf);
    }

    /** Decides the call and runs it, in the way that its method's type needs. May return a {@link DeferredThrow}. */
    @Nullable
    Object run() throws Throwable {
        return method.flow().run(this);
    }

    CallContext context() {
        return context;
    }

    LimitedMethod method() {
        return method;
    }

    @Nullable
    Object[] arguments() {
        return invocation.getArguments();
    }

    @Nullable
    Request currentRequest() {
        return attemptOf == null ? context.currentRequest() : attemptOf.request();
    }

    /** The request for which the call was decided. */
    @Nullable
    Request request() {
        return request;
    }

    Executor callbacks() {
        return context.enforcer().callbacks();
    }

    /** Null unless the method has been called, and its limits must hear how it ends. */
    @Nullable
    RunningCall running() {
        return running;
    }

    /** Null unless outbound limits are decided further in. */
    @Nullable
    OutboundStage outbound() {
        return outbound;
    }

    /** The calling thread waits for the decision. */
    DefaultAcquisition acquire() {
        List<PermitRequest> requests = evaluate(currentRequest());
        return isCalledBy(Caller.LISTENER_CONTAINER) ? ListenerWait.acquire(this, requests) : acquire(requests);
    }

    /**
     * A request's own thread waits for the decision, because the method may need what is bound to that thread. So does a
     * listener container's, so that it takes no more messages meanwhile.
     */
    CompletableFuture<DefaultAcquisition> acquireAsync(@Nullable Request served, Executor executor) {
        List<PermitRequest> requests = evaluate(served);
        if (isCalledBy(Caller.LISTENER_CONTAINER)) {
            return ListenerWait.acquireOrLeaveOpen(this, requests);
        }
        if (served == null || !served.ownsThread()) {
            return context.enforcer().acquireAsync(requests, executor);
        }
        DefaultAcquisition acquisition = acquire(requests);
        if (isFollowed(acquisition)) {
            served.watch();
        }
        return CompletableFuture.completedFuture(acquisition);
    }

    /** Runs the method or its substitute, or else returns a {@link DeferredThrow}. */
    @Nullable
    Object proceed(DefaultAcquisition acquisition) throws Throwable {
        running = isFollowed(acquisition) ? new RunningCall(this, acquisition) : null;
        if (request != null && acquisition.unavailable() == null) {
            request.show(acquisition.permits());
        }
        if (!acquisition.allowed()) {
            return refuse(acquisition);
        }
        Forwards.noteCharged(this, acquisition, Charge.ALWAYS);
        if (attemptOf != null) {
            attemptOf.admitted();
        }
        if (outbound != null) {
            outbound.attachTo(invocation);
        }
        return method.flow().resume(invocation);
    }

    /** Answers a failure that is the refusal of an outbound limit with its substitute. Throws any other again. */
    @Nullable
    Object recover(Throwable failure) throws Throwable {
        Answer substitute = outbound == null ? null : outbound.substituteFor(failure);
        if (substitute == null) {
            throw failure;
        }
        return substitute.get();
    }

    /** What the call asks now. While it waited, its plan or its quota may have changed. */
    List<PermitRequest> evaluateAgain() {
        Arrays.fill(asked, null);
        return evaluate(request);
    }

    LimitOperation operationOf(Permit permit) {
        return method.operations()
                .get(asked.length == 1 ? 0 : Arrays.asList(asked).indexOf(permit.request()));
    }

    private @Nullable Object refuse(DefaultAcquisition acquisition) throws Throwable {
        RuntimeException refusal = acquisition.unavailable();
        Answer substitute = refusal == null ? substituteFor(acquisition.permits()) : null;
        if (substitute != null && attemptOf == null) {
            return substitute.get();
        }
        if (refusal == null) {
            Permit longest = acquisition.permits().getFirst();
            refusal =
                    new RateLimitExceededException(longest, operationOf(longest).message());
        }
        if (request != null) {
            refusal = request.refusedWith(refusal);
        }
        if (attemptOf != null) {
            attemptOf.refused(refusal, substitute);
        }
        return new DeferredThrow(refusal);
    }

    private @Nullable Answer substituteFor(List<Permit> refusals) {
        for (int i = 0; i < refusals.size(); i++) {
            Permit refusal = refusals.get(i);
            Fallback fallback = operationOf(refusal).fallback();
            if (fallback != null) {
                return () -> fallback.invoke(invocation, refusal);
            }
        }
        return isCalledBy(Caller.SCHEDULER) ? Answer.skip(method.method(), refusals.getFirst()) : null;
    }

    private List<PermitRequest> evaluate(@Nullable Request served) {
        request = served;
        int count = 0;
        int furtherIn = 0;
        for (int i = 0; i < asked.length; i++) {
            LimitOperation operation = method.operations().get(i);
            ActiveLimit limit = context.limits().get(operation.expressions().limit());
            if (!limit.isActive() || (attemptOf != null && !attemptOf.decides(i))) {
                continue;
            }
            if (attemptOf == null && limit.settings().outbound() && OutboundAdvisor.isIn(invocation)) {
                furtherIn |= 1 << i;
            } else {
                asked[i] = ask(operation, limit.settings());
                count += asked[i] == null ? 0 : 1;
            }
        }
        outbound = furtherIn == 0 ? null : new OutboundStage(context, method, served, furtherIn);
        List<PermitRequest> requests = Arrays.asList(asked);
        return count == asked.length
                ? requests
                : requests.stream().filter(Objects::nonNull).toList();
    }

    private @Nullable PermitRequest ask(LimitOperation operation, RateLimit limit) {
        if (request != null && !limit.outbound() && (request.isExempt() || request.isCounted(limit.name()))) {
            return null;
        }
        if (operation.skipsScheduledRuns() && isCalledBy(Caller.SCHEDULER)) {
            return null;
        }
        PermitRequest permits = operation.expressions().evaluate(arguments(), request);
        if (permits == null || Forwards.isCharged(this, permits)) {
            return null;
        }
        readsResult |= limit.outbound() || operation.expressions().hasActualCost();
        return isCalledBy(Caller.LISTENER_CONTAINER) && operation.fallback() == null
                ? permits.withMaxWait(Window.LONGEST)
                : permits;
    }

    private DefaultAcquisition acquire(List<PermitRequest> requests) {
        return context.enforcer().acquire(requests, request == null ? _ -> {} : request::onDisconnect);
    }

    private boolean isFollowed(DefaultAcquisition acquisition) {
        return acquisition.awaitsOutcome()
                || ((readsResult || outbound != null)
                        && acquisition.allowed()
                        && !acquisition.permits().isEmpty());
    }

    // A listener or a job that is called for an HTTP request, as by a button that says "run now", is like any method.
    private boolean isCalledBy(Caller caller) {
        return request == null && method.callers().contains(caller);
    }
}
