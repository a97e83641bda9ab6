package io.limiter.engine;

import io.limiter.DecisionListener;
import io.limiter.InvalidCallException;
import io.limiter.OnOutage;
import io.limiter.RateLimit;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * Decides calls. There is one asynchronous path: a blocking caller waits for it, and any other continues on an executor
 * of its choice, so that neither listeners nor application code run on the thread that talks to Redis.
 */
public final class Enforcer implements AutoCloseable {

    private static final Log LOG = LogFactory.getLog(Enforcer.class);

    private final Counters counters;
    private final WaitQueues waiters;
    private final Executor callbacks;
    private final List<DecisionListener> listeners;
    private final BooleanSupplier onEventLoop;

    /** The {@code limiter.*} properties of the same names. */
    public record Settings(
            Duration timeout, OnOutage onOutage, Duration refusalCacheTtl, int refusalCacheSize, int maxWaiters) {}

    /** {@code onEventLoop} tells whether the calling thread is one that must not block. */
    public Enforcer(Settings settings, Threads threads, List<DecisionListener> listeners, BooleanSupplier onEventLoop) {
        RefusalCache refusals = new RefusalCache(settings.refusalCacheTtl(), settings.refusalCacheSize());
        this.counters = new Counters(
                new Deadlines(settings.timeout(), threads.timer()),
                refusals,
                new OutagePolicy(settings.onOutage(), refusals));
        this.waiters = new WaitQueues(settings.maxWaiters(), counters, threads.timer());
        this.callbacks = threads.forCallbacks();
        this.listeners = listeners;
        this.onEventLoop = onEventLoop;
    }

    /** Where asynchronous calls continue, unless they have a better place. */
    public Executor callbacks() {
        return callbacks;
    }

    /** Decides on a call's asks, of which there is at least one. Blocks. */
    public DefaultAcquisition decide(List<Ask> asks) {
        return report(await(asks.get(0), () -> start(asks)));
    }

    /** Completes on the calling thread if memory has the answer, else on the executor. Cancelling it ends a wait. */
    public CompletableFuture<DefaultAcquisition> decideAsync(List<Ask> asks, Executor executor) {
        CompletableFuture<DefaultAcquisition> verdict = start(asks);
        CompletableFuture<DefaultAcquisition> reported = continueOn(executor, verdict, this::report);
        if (mayWait(asks)) {
            reported.whenComplete((result, failure) -> verdict.cancel(false));
        }
        return reported;
    }

    /** Gives back what these rulings took, of which there is at least one. Blocks. */
    public void giveBack(List<Permit> rulings) {
        await(
                rulings.get(0).ask(),
                () -> counters.giveBack(rulings, counters.deadlines().next()));
    }

    /** Gives back what these rulings took. Never fails. */
    public CompletableFuture<Void> giveBackAsync(List<Permit> rulings, Executor executor) {
        return continueOn(
                executor, counters.giveBack(rulings, counters.deadlines().next()), done -> null);
    }

    /** The outage policy that applies to a limit. */
    public OnOutage outagePolicy(RateLimit limit) {
        return counters.outage().of(limit);
    }

    /** Reads a counter of this rule in the background, which loads its script and shows up missing rights early. */
    public CompletableFuture<?> warmUp(ActiveLimit rule) {
        return counters.peek(rule.ask("", 1, null));
    }

    /** Drops the remembered refusals. */
    public void forgetRefusals() {
        counters.refusals().clear();
    }

    @Override
    public void close() {
        waiters.close();
        counters.deadlines().close();
    }

    Permit peek(Ask ask) {
        return await(ask, () -> counters.peek(ask));
    }

    void reset(Ask ask) {
        await(ask, () -> counters.reset(ask));
    }

    private CompletableFuture<DefaultAcquisition> start(List<Ask> asks) {
        List<Ask> distinct = asks.size() == 1 ? asks : oncePerCounter(asks);
        if (!mayWait(distinct)) {
            return Attempt.start(counters, distinct);
        }
        long startedAt = System.nanoTime();
        CompletableFuture<DefaultAcquisition> answer = new CompletableFuture<>();
        Attempt.start(counters, distinct).whenComplete((verdict, failure) -> {
            if (failure == null) {
                waiters.settle(distinct, verdict, startedAt, answer);
            } else {
                answer.completeExceptionally(failure);
            }
        });
        return answer;
    }

    private static boolean mayWait(List<Ask> asks) {
        for (Ask ask : asks) {
            if (!ask.limit().maxWait().isZero()) {
                return true;
            }
        }
        return false;
    }

    // Two annotations of one name may come to the same key. The call is charged there once, at the higher cost.
    private static List<Ask> oncePerCounter(List<Ask> asks) {
        Map<CounterId, Ask> distinct = new LinkedHashMap<>();
        for (Ask ask : asks) {
            distinct.merge(
                    ask.counter(),
                    ask,
                    (one, other) -> one.claim().cost() >= other.claim().cost() ? one : other);
        }
        return distinct.size() == asks.size() ? asks : List.copyOf(distinct.values());
    }

    private DefaultAcquisition report(DefaultAcquisition verdict) {
        for (DecisionListener listener : listeners) {
            for (Permit ruling : verdict.rulings()) {
                try {
                    listener.onDecision(ruling);
                } catch (Throwable e) {
                    LOG.error(
                            "A DecisionListener failed on limit '"
                                    + ruling.limit().name() + "'",
                            e);
                }
            }
        }
        return verdict;
    }

    // The caller parks at once. Yielding first helps one hot key, but slows MVC and collapses beside busy processes.
    private <T> T await(Ask ask, Supplier<CompletableFuture<T>> work) {
        if (onEventLoop.getAsBoolean()) {
            throw new InvalidCallException(
                    ask.limit().name(),
                    "waiting for Redis would block event loop "
                            + Thread.currentThread().getName() + "; return Mono or Flux, or use the asynchronous form");
        }
        try {
            return work.get().join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    private static <T, R> CompletableFuture<R> continueOn(
            Executor executor, CompletableFuture<T> work, Function<T, R> then) {
        return work.isDone() ? work.thenApply(then) : work.thenApplyAsync(then, executor);
    }
}
