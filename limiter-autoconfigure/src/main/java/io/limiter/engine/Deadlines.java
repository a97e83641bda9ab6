package io.limiter.engine;

import io.limiter.limits.StrategyInvoker;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.springframework.core.NestedExceptionUtils;

/**
 * Ends waits that last longer than the timeout.
 *
 * <p>Time is counted in ticks of a timer rather than read from a clock. When the JVM is paused or starved the ticks
 * come late too, so its own delays are not blamed on Redis. It also costs a call one queue entry, not a timer of its
 * own.
 */
final class Deadlines {

    private static final long LONGEST_TICK_MICROS = 25_000;
    private static final int LEAST_TICKS = 20;

    private final Queue<Watch> arriving = new ConcurrentLinkedQueue<>();
    private final List<Watch> waiting = new ArrayList<>();
    private final AtomicLong ticks = new AtomicLong();
    private final long ticksAllowed;
    private final Exception late;
    private final Runnable startTicking;
    private final AtomicBoolean ticking = new AtomicBoolean();
    private volatile boolean closed;

    private record Watch(CompletableFuture<?> answer, long due) {}

    Deadlines(Duration timeout, ScheduledExecutorService timer) {
        long micros = timeout.toMillis() * 1000;
        long tick = Math.min(LONGEST_TICK_MICROS, micros / LEAST_TICKS);
        ticksAllowed = micros / tick;
        late = new TimeoutException("no answer within " + timeout.toMillis() + " ms");
        startTicking = () -> timer.scheduleWithFixedDelay(this::tick, tick, tick, TimeUnit.MICROSECONDS);
    }

    /** The deadline of a wait that starts now. */
    long next() {
        return ticks.get() + ticksAllowed;
    }

    /** The same result, or a {@link TimeoutException} at the deadline. The work itself goes on. */
    <T> CompletableFuture<T> guard(CompletableFuture<T> work, long due) {
        if (work.isDone()) {
            return work;
        }
        // A limiter that is switched off never gets here, and so has no thread.
        if (!ticking.get() && ticking.compareAndSet(false, true)) {
            startTicking.run();
        }
        CompletableFuture<T> answer = work.copy();
        // A step that follows a slow one still gets a moment, so that one dead shard does not fail a live one.
        arriving.add(new Watch(answer, Math.max(due, ticks.get() + 2)));
        if (closed) {
            answer.completeExceptionally(late);
        }
        return answer;
    }

    /** {@link #guard} for a question that must not add much to a wait that is already over. */
    <T> CompletableFuture<T> guardBriefly(CompletableFuture<T> work) {
        return guard(work, ticks.get() + LEAST_TICKS / 4);
    }

    /** Asks a strategy under a deadline of its own. */
    CompletableFuture<Count> ask(StrategyInvoker strategy, Claim claim) {
        CompletableFuture<Count> answer = strategy.acquire(claim);
        return guard(answer, next()).whenComplete((_, failure) -> {
            if (failure != null) {
                withdraw(strategy, answer, failure);
            }
        });
    }

    /**
     * Takes back a claim that failed or whose time is up, and returns true if Redis is certain never to count it. A
     * built-in strategy lets itself be cancelled only while the claim is unsent, and fails with an {@link IOException}
     * only if a reply was lost.
     */
    static boolean withdraw(StrategyInvoker strategy, CompletableFuture<?> answer, Throwable failure) {
        Throwable cause = NestedExceptionUtils.getMostSpecificCause(failure);
        return strategy.isBuiltIn()
                && (cause instanceof TimeoutException ? answer.cancel(false) : !(cause instanceof IOException));
    }

    /** Ends every wait, now and from now on. */
    void close() {
        closed = true;
        tick();
    }

    private void tick() {
        long now = ticks.incrementAndGet();
        List<Watch> over = new ArrayList<>();
        synchronized (waiting) {
            for (Watch watch = arriving.poll(); watch != null; watch = arriving.poll()) {
                if (!watch.answer.isDone()) {
                    waiting.add(watch);
                }
            }
            waiting.removeIf(watch -> watch.answer.isDone() || ((closed || watch.due <= now) && over.add(watch)));
        }
        over.forEach(watch -> watch.answer.completeExceptionally(late));
    }
}
