package io.limiter.engine;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;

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
    private volatile boolean closed;

    private record Watch(CompletableFuture<?> answer, long due) {}

    Deadlines(Duration timeout, ScheduledExecutorService timer) {
        long micros = timeout.toMillis() * 1000;
        long tick = Math.min(LONGEST_TICK_MICROS, micros / LEAST_TICKS);
        ticksAllowed = micros / tick;
        late = new TimeoutException("no answer within " + timeout.toMillis() + " ms");
        timer.scheduleWithFixedDelay(this::tick, tick, tick, TimeUnit.MICROSECONDS);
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
        CompletableFuture<T> answer = work.copy();
        // A step that follows a slow one still gets a moment, so that one dead shard does not fail a live one.
        arriving.add(new Watch(answer, Math.max(due, ticks.get() + 2)));
        if (closed) {
            answer.completeExceptionally(late);
        }
        return answer;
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
