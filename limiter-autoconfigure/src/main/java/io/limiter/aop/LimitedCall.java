package io.limiter.aop;

import io.limiter.Charge;
import io.limiter.RateLimitExceededException;
import io.limiter.engine.Ask;
import io.limiter.engine.DefaultAcquisition;
import io.limiter.engine.Enforcer;
import io.limiter.engine.Permit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.interceptor.ExposeInvocationInterceptor;

/** One call of a limited method: what it asks, how it is turned away, and which permits its outcome gives back. */
final class LimitedCall {

    private final Enforcer engine;
    private final @Nullable WebStack web;
    private final LimitedMethod method;
    private final ProxyMethodInvocation invocation;
    private final @Nullable Request request;
    private final List<Ask> asks;
    private final List<LimitOperation> askers;
    private List<Permit> refundable = List.of();
    private long failedBits;

    /** A call that has been intercepted. A reactive one is begun once for each subscription. */
    record Intercepted(
            Enforcer engine, @Nullable WebStack web, LimitedMethod method, ProxyMethodInvocation invocation) {

        @Nullable
        Request currentRequest() {
            return web == null ? null : web.current();
        }

        /** Evaluates the expressions. */
        LimitedCall begin(@Nullable Request request) {
            return new LimitedCall(this, request);
        }
    }

    private LimitedCall(Intercepted intercepted, @Nullable Request request) {
        this.engine = intercepted.engine;
        this.web = intercepted.web;
        this.method = intercepted.method;
        this.invocation = intercepted.invocation;
        this.request = request;
        this.asks = new ArrayList<>(method.sites().size());
        this.askers = new ArrayList<>(method.sites().size());
        for (LimitOperation site : method.sites()) {
            Ask ask = site.ask(invocation.getArguments(), request);
            if (ask != null) {
                asks.add(ask);
                askers.add(site);
            }
        }
    }

    /** The request's event loop, or else the given executor. */
    Executor eventLoopOr(Executor otherwise) {
        Executor loop = request == null ? null : request.eventLoop();
        return loop == null ? otherwise : loop;
    }

    DefaultAcquisition decide() {
        return asks.isEmpty() ? DefaultAcquisition.UNLIMITED : engine.decide(asks);
    }

    /** A request's own thread waits for the decision, because the method may need what is bound to that thread. */
    CompletableFuture<DefaultAcquisition> decideAsync(Executor executor) {
        return asks.isEmpty() || (request != null && request.ownsThread())
                ? CompletableFuture.completedFuture(decide())
                : engine.decideAsync(asks, executor);
    }

    /** Runs the method or its fallback, or else returns a {@link DeferredThrow}. */
    @Nullable
    Object answer(DefaultAcquisition verdict) throws Throwable {
        RuntimeException refusal = verdict.unavailable();
        if (refusal == null && request != null) {
            request.show(verdict.rulings());
        }
        if (verdict.admitted()) {
            keepRefundable(verdict);
            // This may be another thread, where later advice would not find the invocation that it expects.
            return ExposeInvocationInterceptor.INSTANCE.invoke(invocation.invocableClone());
        }
        if (refusal == null) {
            for (Permit ruling : verdict.rulings()) {
                Fallback fallback = siteOf(ruling).fallback();
                if (fallback != null) {
                    return fallback.invoke(invocation, ruling);
                }
            }
            refusal = new RateLimitExceededException(
                    verdict.first(), siteOf(verdict.first()).message());
        }
        if (request != null) {
            request.refusedWith(refusal);
        }
        return new DeferredThrow(refusal);
    }

    /** Whether the method has run under a limit whose charge depends on the outcome. */
    boolean awaitsOutcome() {
        return !refundable.isEmpty();
    }

    /** Whether the web framework finishes this result later, in which case its outcome is taken care of. */
    boolean isFollowedLater(@Nullable Object result) {
        return result != null
                && request != null
                && request.follow(result, end -> {
                    if (end instanceof Throwable failure) {
                        threw(failure);
                    } else {
                        produced(end);
                    }
                    settle();
                });
    }

    /** Notes a result, or one element of it. */
    void produced(@Nullable Object result) {
        boolean error = (web != null && web.isError(method.method(), method.type(), result))
                || (request != null && request.status() >= 400);
        for (int i = 0; i < refundable.size(); i++) {
            Permit ruling = refundable.get(i);
            if (error
                    || siteOf(ruling)
                            .isFailure(
                                    invocation.getArguments(),
                                    request,
                                    result,
                                    ruling.limit().charge())) {
                failedBits |= 1L << i;
            }
        }
    }

    /** Notes a failure. After a cancellation the work may still be done, so nothing is given back. */
    void threw(Throwable failure) {
        failedBits = -1;
        if (failure instanceof CancellationException || failure.getCause() instanceof CancellationException) {
            refundable = List.of();
        }
    }

    /** Gives back what the outcome calls for, and waits for it, so that the caller's next try finds the permits. */
    void settle() {
        List<Permit> due = refundsDue();
        if (!due.isEmpty()) {
            engine.giveBack(due);
        }
    }

    CompletableFuture<Void> settleAsync(Executor executor) {
        return engine.giveBackAsync(refundsDue(), executor);
    }

    private List<Permit> refundsDue() {
        List<Permit> due = new ArrayList<>(refundable.size());
        for (int i = 0; i < refundable.size(); i++) {
            boolean failed = (failedBits & (1L << i)) != 0;
            if (failed == (refundable.get(i).limit().charge() == Charge.ON_SUCCESS)) {
                due.add(refundable.get(i));
            }
        }
        return due;
    }

    private void keepRefundable(DefaultAcquisition verdict) {
        for (Permit ruling : verdict.rulings()) {
            if (ruling.limit().charge() != Charge.ALWAYS) {
                if (refundable.isEmpty()) {
                    refundable = new ArrayList<>(asks.size());
                }
                refundable.add(ruling);
            }
        }
    }

    private LimitOperation siteOf(Permit ruling) {
        return askers.get(asks.indexOf(ruling.ask()));
    }
}
