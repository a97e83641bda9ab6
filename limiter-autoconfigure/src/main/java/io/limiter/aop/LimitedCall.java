package io.limiter.aop;

import static java.util.Objects.requireNonNull;

import io.limiter.PermitRequest;
import io.limiter.RateLimitExceededException;
import io.limiter.engine.DefaultAcquisition;
import io.limiter.engine.Enforcer;
import io.limiter.engine.Permit;
import io.limiter.expression.LimitExpressions;
import io.limiter.expression.Request;
import io.limiter.expression.WebStack;
import io.limiter.limits.LimitRegistry;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.interceptor.ExposeInvocationInterceptor;
import org.springframework.validation.Errors;

/** One call of a limited method: what it asks, how it is turned away, and how its end is read as an outcome. */
final class LimitedCall {

    /** The result of a stream, whose elements have been noted one by one. */
    static final Object NO_RESULT = new Object();

    private static final int LOWEST_ERROR = 400;

    private final Enforcer enforcer;
    private final LimitRegistry limits;
    private final @Nullable WebStack web;
    private final LimitedMethod method;
    private final ProxyMethodInvocation invocation;

    /** What each of the method's operations asks; null where its limit does not apply. */
    private final @Nullable PermitRequest[] asked;

    private @Nullable Request request;
    private @Nullable DefaultAcquisition awaitingOutcome;
    private int status;
    private boolean begun;
    private volatile boolean followedByRequest;

    LimitedCall(
            Enforcer enforcer,
            LimitRegistry limits,
            @Nullable WebStack web,
            LimitedMethod method,
            ProxyMethodInvocation invocation) {
        this.enforcer = enforcer;
        this.limits = limits;
        this.web = web;
        this.method = method;
        this.invocation = invocation;
        this.asked = new PermitRequest[method.operations().size()];
    }

    /** The same call, for another subscription. */
    LimitedCall again() {
        return new LimitedCall(enforcer, limits, web, method, invocation);
    }

    LimitedMethod method() {
        return method;
    }

    @Nullable
    Request currentRequest() {
        return web == null ? null : web.current();
    }

    Executor callbacks() {
        return enforcer.callbacks();
    }

    /** The caller's thread waits for the decision, and runs the method. */
    @Nullable
    Object runBlocking() throws Throwable {
        DefaultAcquisition acquisition = acquire(evaluate(currentRequest()));
        Object result;
        try {
            result = proceed(acquisition);
        } catch (Throwable failure) {
            end(null, failure);
            throw failure;
        }
        if (awaitsOutcome() && result instanceof CompletionStage<?> stage) {
            watchRequest();
            CompletableFuture<?> ended = FutureFlow.follow(this, stage, callbacks());
            return method.method().getReturnType().isInstance(ended) ? ended : stage;
        }
        end(result, null);
        return result;
    }

    /** A request's own thread waits for the decision, because the method may need what is bound to that thread. */
    CompletableFuture<DefaultAcquisition> acquireAsync(@Nullable Request served, Executor executor) {
        List<PermitRequest> requests = evaluate(served);
        if (served == null || !served.ownsThread()) {
            return enforcer.acquireAsync(requests, executor);
        }
        DefaultAcquisition acquisition = acquire(requests);
        if (acquisition.awaitsOutcome()) {
            watchRequest();
        }
        return CompletableFuture.completedFuture(acquisition);
    }

    /** Only the first to ask may go on: the flow, to run the method, or a cancellation, to give everything back. */
    synchronized boolean begin() {
        boolean first = !begun;
        begun = true;
        return first;
    }

    /** The caller has left. A method that never ran costs nothing, and one that did may still do its work. */
    void cancel(CompletableFuture<DefaultAcquisition> decision) {
        decision.cancel(false);
        decision.thenAccept(acquisition -> {
            if (begin()) {
                acquisition.abandonAsync();
            } else if (acquisition.awaitsOutcome() && !followedByRequest) {
                acquisition.cancelled();
                acquisition.closeAsync();
            }
        });
    }

    /** Runs the method or its fallback, or else returns a {@link DeferredThrow}. */
    @Nullable
    Object proceed(DefaultAcquisition acquisition) throws Throwable {
        RuntimeException refusal = acquisition.unavailable();
        if (refusal == null && request != null) {
            request.show(acquisition.permits());
        }
        if (acquisition.allowed()) {
            awaitingOutcome = acquisition.awaitsOutcome() ? acquisition : null;
            // This may be another thread, where later advice would not find the invocation that it expects.
            return ExposeInvocationInterceptor.INSTANCE.invoke(invocation.invocableClone());
        }
        if (refusal == null) {
            for (int i = 0; i < acquisition.permits().size(); i++) {
                Permit permit = acquisition.permits().get(i);
                Fallback fallback = operationOf(permit).fallback();
                if (fallback != null) {
                    return fallback.invoke(invocation, permit);
                }
            }
            Permit longest = acquisition.permits().get(0);
            refusal =
                    new RateLimitExceededException(longest, operationOf(longest).message());
        }
        if (request != null) {
            request.refusedWith(refusal);
        }
        return new DeferredThrow(refusal);
    }

    /** Whether the method has run under a limit whose charge depends on the outcome. */
    boolean awaitsOutcome() {
        return awaitingOutcome != null;
    }

    /** Notes a result, or one element of a stream. */
    void produced(@Nullable Object result) {
        status = Math.max(status, statusOf(result));
        requireNonNull(awaitingOutcome)
                .failedFor(permit -> status >= LOWEST_ERROR
                        || operationOf(permit)
                                .expressions()
                                .isFailure(
                                        invocation.getArguments(),
                                        request,
                                        result,
                                        permit.limit().charge()));
    }

    /** Ends the call. The future completes once the refunds are done, so that the caller's next try finds them. */
    CompletableFuture<Void> endAsync(@Nullable Object result, @Nullable Throwable failure, Executor executor) {
        DefaultAcquisition acquisition = awaitingOutcome;
        if (acquisition == null || (failure == null && isFollowedByRequest(result))) {
            return CompletableFuture.completedFuture(null);
        }
        conclude(acquisition, result, failure);
        return acquisition.closeAsync(executor);
    }

    private void end(@Nullable Object result, @Nullable Throwable failure) {
        DefaultAcquisition acquisition = awaitingOutcome;
        if (acquisition != null && (failure != null || !isFollowedByRequest(result))) {
            conclude(acquisition, result, failure);
            acquisition.close();
        }
    }

    // The web stack finishes some results later, such as a DeferredResult or a streamed body.
    private boolean isFollowedByRequest(@Nullable Object result) {
        if (followedByRequest || request == null || statusOf(result) >= LOWEST_ERROR) {
            return false;
        }
        followedByRequest = true;
        boolean follows = request.follow(result, this::end);
        followedByRequest = follows;
        return follows;
    }

    @SuppressWarnings("ReferenceEquality") // A result's own equals is application code.
    private void conclude(DefaultAcquisition acquisition, @Nullable Object result, @Nullable Throwable failure) {
        if (failure == null) {
            if (result != NO_RESULT) {
                produced(result);
            }
            if (!showsError()) {
                acquisition.succeeded();
            }
        } else if (failure instanceof CancellationException || failure.getCause() instanceof CancellationException) {
            acquisition.cancelled();
        }
    }

    private boolean showsError() {
        for (Object argument : invocation.getArguments()) {
            if (argument instanceof Errors form && form.hasErrors()) {
                return true;
            }
        }
        return (status == 0 ? method.declaresError() : status >= LOWEST_ERROR)
                || (request != null && request.status() >= LOWEST_ERROR);
    }

    private int statusOf(@Nullable Object result) {
        return web == null ? 0 : web.statusOf(result);
    }

    private void watchRequest() {
        if (request != null) {
            request.watch();
        }
    }

    private List<PermitRequest> evaluate(@Nullable Request served) {
        request = served;
        int count = 0;
        for (int i = 0; i < asked.length; i++) {
            LimitExpressions expressions = method.operations().get(i).expressions();
            if (limits.get(expressions.limit()).isActive()) {
                asked[i] = expressions.evaluate(invocation.getArguments(), served);
                count += asked[i] == null ? 0 : 1;
            }
        }
        List<PermitRequest> requests = Arrays.asList(asked);
        return count == asked.length
                ? requests
                : requests.stream().filter(Objects::nonNull).toList();
    }

    private DefaultAcquisition acquire(List<PermitRequest> requests) {
        return enforcer.acquire(requests, request == null ? never -> {} : request::onDisconnect);
    }

    private LimitOperation operationOf(Permit permit) {
        return method.operations()
                .get(asked.length == 1 ? 0 : Arrays.asList(asked).indexOf(permit.request()));
    }
}
