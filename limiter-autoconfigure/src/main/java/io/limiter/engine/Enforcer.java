package io.limiter.engine;

import io.limiter.DecisionListener;
import io.limiter.InvalidCallException;
import io.limiter.OnOutage;
import io.limiter.PermitRequest;
import io.limiter.RateLimit;
import io.limiter.RateLimiterUnavailableException;
import io.limiter.limits.ActiveLimit;
import io.limiter.limits.LimitRegistry;
import io.limiter.limits.StrategyInvoker;
import io.limiter.memory.Ticker;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.context.SmartLifecycle;

/**
 * The one core that decides calls, whichever way they come in. There is one asynchronous path: a blocking caller waits
 * for it, and any other continues on an executor, so that neither listeners nor application code run on the thread that
 * talks to Redis.
 */
public final class Enforcer implements SmartLifecycle, AutoCloseable {

    private static final Log LOG = LogFactory.getLog(Enforcer.class);
    private static final Duration LONGEST_PAUSE = Duration.ofHours(1);

    private final LimitRegistry limits;
    private final Counters counters;
    private final WaitQueues queues;
    private final PatientCalls patientCalls;
    private final LiveInstances instances;
    private final List<DecisionListener> listeners;
    private volatile boolean running;

    /** The {@code limiter.*} properties of the same names. */
    public record Settings(
            Duration timeout, OnOutage onOutage, Duration refusalCacheTtl, int refusalCacheSize, int maxWaiters) {}

    public Enforcer(
            Settings settings, LimitRegistry limits, Threads threads, Ticker ticker, List<DecisionListener> listeners) {
        Deadlines deadlines = new Deadlines(settings.timeout(), threads.timer());
        this.limits = limits;
        this.listeners = listeners;
        this.instances = new LiveInstances(this::strategyForInstances, deadlines, threads.timer(), ticker);
        this.counters = new Counters(
                ticker,
                deadlines,
                new RefusalCache(settings.refusalCacheTtl(), settings.refusalCacheSize(), ticker),
                new OutagePolicy(settings.onOutage(), instances::count, ticker, deadlines, threads.timer(), this::wake),
                new Prefetcher(threads.timer(), ticker),
                new BlockReturns(threads.timer(), deadlines, ticker),
                threads::callBack,
                this::wake);
        this.queues = new WaitQueues(settings.maxWaiters(), counters, threads.timer());
        this.patientCalls = new PatientCalls(queues, counters, threads.timer(), this::permit);
    }

    /**
     * Decides a call whose outcome the caller will report. It blocks, and an interrupt ends a wait.
     *
     * @param onDisconnect is handed a task that ends the wait, to run should the client leave
     */
    public DefaultAcquisition acquire(List<PermitRequest> requests, Consumer<Runnable> onDisconnect) {
        return decide(permits(requests, true), onDisconnect);
    }

    /**
     * {@link #acquire}, without blocking. It completes on the calling thread if memory has the answer, else on the
     * executor. Cancelling it ends a wait, and gives back whatever the call is granted.
     */
    public CompletableFuture<DefaultAcquisition> acquireAsync(List<PermitRequest> requests, Executor executor) {
        return decideAsync(permits(requests, true), executor, Function.identity());
    }

    /**
     * Refuses an outbound permit's key on every instance, for as long as its provider asked and an hour at most. It does
     * not block. The result never fails, and completes on a thread that must not run application code.
     */
    public CompletableFuture<?> pause(Permit permit, Duration duration) {
        Duration pause = duration.compareTo(LONGEST_PAUSE) > 0 ? LONGEST_PAUSE : duration;
        if (!permit.limit.isActive() || !permit.limit().outbound() || pause.isNegative() || pause.toMillis() == 0) {
            return Permit.DONE;
        }
        return counters.forEach(List.of(permit), paused -> counters.pause(paused, pause));
    }

    /** Where asynchronous calls continue, unless they have a better place. */
    public Executor callbacks() {
        return counters.callbacks();
    }

    /** The outage policy that applies to a limit. */
    public OnOutage outagePolicy(RateLimit limit) {
        return counters.outage().of(limit);
    }

    /** The count of the application's instances. */
    public LiveInstances instances() {
        return instances;
    }

    /** Reads a counter of this limit in the background, which loads its script and shows up missing rights early. */
    public CompletableFuture<?> warmUp(ActiveLimit limit) {
        return counters.peek(permit(PermitRequest.of(limit.settings().name(), ""), false));
    }

    /** Drops what this instance remembers of counters that have changed behind its back, and lets waiters ask again. */
    public void forgetCounters() {
        counters.leases().renewAll();
        counters.refusals().clear();
        counters.outage().clear();
        queues.wakeAll();
    }

    @Override
    public void start() {
        queues.setStopped(false);
        counters.prefetcher().setStopped(false);
        patientCalls.start();
        instances.setPaused(false);
        running = true;
    }

    /** Refuses the waiting calls. This comes before the web server's graceful shutdown, which would wait for them. */
    @Override
    public void stop() {
        running = false;
        patientCalls.stop();
        queues.setStopped(true);
        counters.prefetcher().setStopped(true);
        instances.setPaused(true);
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    @Override
    public void close() {
        stop();
        patientCalls.close();
        instances.close();
        counters.deadlines().close();
    }

    /** {@code followed} tells whether the caller will report the call's outcome. */
    List<Permit> permits(List<PermitRequest> requests, boolean followed) {
        if (requests.size() == 1) {
            return List.of(permit(requests.getFirst(), followed));
        }
        // Two requests may come to the same counter. The call is charged there once, at the higher cost.
        List<Permit> permits = new ArrayList<>(requests.size());
        for (PermitRequest request : requests) {
            Permit permit = permit(request, followed);
            int same = 0;
            while (same < permits.size() && !permits.get(same).counter.equals(permit.counter)) {
                same++;
            }
            if (same == permits.size()) {
                permits.add(permit);
            } else if (permit.claim.cost() > permits.get(same).claim.cost()) {
                permits.set(same, permit);
            }
        }
        return permits;
    }

    DefaultAcquisition decide(List<Permit> permits, Consumer<Runnable> onDisconnect) {
        for (int i = 0; i < permits.size(); i++) {
            if (permits.get(i).limit.isActive()) {
                checkMayBlock(permits.get(i).limit());
                break;
            }
        }
        CompletableFuture<DefaultAcquisition> answer = begin(permits);
        if (answer instanceof PendingCall waiter) {
            onDisconnect.accept(waiter::stopWaiting);
            try {
                waiter.get();
            } catch (InterruptedException _) {
                waiter.stopWaiting();
                Thread.currentThread().interrupt();
            } catch (ExecutionException _) {
                return join(answer);
            }
        }
        return report(join(answer));
    }

    <T> CompletableFuture<T> decideAsync(
            List<Permit> permits, Executor executor, Function<DefaultAcquisition, T> result) {
        CompletableFuture<DefaultAcquisition> answer = begin(permits);
        if (answer.isDone()) {
            return answer.thenApply(acquisition -> result.apply(report(acquisition)));
        }
        CompletableFuture<T> delivered = new CompletableFuture<>();
        answer.whenComplete((acquisition, failure) -> {
            Runnable delivery = failure == null
                    ? () -> deliver(acquisition, result, delivered)
                    : () -> delivered.completeExceptionally(failure);
            try {
                executor.execute(delivery);
            } catch (RejectedExecutionException closed) {
                answer.thenAccept(DefaultAcquisition::abandonAsync);
                callbacks().execute(() -> delivered.completeExceptionally(closed));
            }
        });
        if (answer instanceof PendingCall waiter) {
            delivered.whenComplete((_, _) -> waiter.stopWaiting());
        }
        return delivered;
    }

    Permit peek(PermitRequest request) {
        Permit permit = permit(request, false);
        return permit.limit.isActive() ? await(permit, () -> counters.peek(permit)) : permit;
    }

    void reset(PermitRequest request) {
        Permit permit = permit(request, false);
        await(permit, () -> counters.reset(permit));
    }

    void refund(Permit permit) {
        await(permit, () -> counters.forEach(List.of(permit), Permit::giveBack));
    }

    CompletableFuture<Void> refundAsync(Permit permit) {
        return Counters.continueOn(callbacks(), counters.forEach(List.of(permit), Permit::giveBack));
    }

    void settle(Permit permit, long actualCost) {
        await(permit, () -> counters.settle(permit, actualCost));
    }

    CompletableFuture<Void> settleAsync(Permit permit, long actualCost) {
        return Counters.continueOn(callbacks(), counters.settle(permit, actualCost));
    }

    // A caller that has left gets nothing, and so pays nothing.
    private <T> void deliver(
            DefaultAcquisition acquisition, Function<DefaultAcquisition, T> result, CompletableFuture<T> to) {
        try {
            if (to.isDone() || !to.complete(result.apply(report(acquisition)))) {
                acquisition.abandonAsync();
            }
        } catch (RateLimiterUnavailableException unavailable) {
            to.completeExceptionally(unavailable);
        }
    }

    private Permit permit(PermitRequest request, boolean followed) {
        ActiveLimit limit = limits.get(request.name());
        return new Permit(request, limit, limit.claim(request), followed);
    }

    private CompletableFuture<DefaultAcquisition> begin(List<Permit> permits) {
        Attempt.plan(permits);
        if (!WaitQueues.mayWait(permits)) {
            return Attempt.start(counters, permits);
        }
        return PatientCalls.isPatient(permits) ? patientCalls.begin(permits) : queues.start(permits);
    }

    private void wake(CounterId counter) {
        queues.wake(counter);
    }

    private Optional<StrategyInvoker> strategyForInstances() {
        return limits.simplestStrategyFor(limit -> outagePolicy(limit) == OnOutage.LOCAL);
    }

    private DefaultAcquisition report(DefaultAcquisition acquisition) {
        for (DecisionListener listener : listeners) {
            for (Permit permit : acquisition.permits()) {
                try {
                    if (permit.limit.isActive()) {
                        listener.onDecision(permit);
                    }
                } catch (Throwable e) {
                    LOG.error(
                            "A DecisionListener failed on limit '"
                                    + permit.limit().name() + "'",
                            e);
                }
            }
        }
        return acquisition;
    }

    private static <T> T await(Permit permit, Supplier<CompletableFuture<T>> work) {
        checkMayBlock(permit.limit());
        return join(work.get());
    }

    private static void checkMayBlock(RateLimit limit) {
        if (Threads.isEventLoop()) {
            throw new InvalidCallException(
                    limit.name(),
                    "waiting for Redis would block event loop "
                            + Thread.currentThread().getName() + "; return Mono or Flux, or use the asynchronous form");
        }
    }

    // The caller parks at once. Yielding first helps one hot key, but slows MVC and collapses beside busy processes.
    private static <T> T join(CompletableFuture<T> work) {
        try {
            return work.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }
}
