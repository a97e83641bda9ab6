package io.limiter.engine;

import io.limiter.RateLimit;
import io.limiter.limits.StrategyInvoker;
import io.limiter.limits.Trait;
import io.limiter.memory.Ticker;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Counts the application's running instances, so that each knows its even part of a key when Redis fails.
 *
 * <p>Each instance takes one permit in each window of an ordinary counter, and reads it once a second. That needs no
 * Redis rights beyond those of the strategies in use. Nothing is sent unless some limit's outage policy is local.
 */
public final class LiveInstances implements AutoCloseable {

    private static final Duration WINDOW = Duration.ofSeconds(10);
    private static final long BEAT_MILLIS = 1000;

    /** A new window starts empty, and the other instances need a beat to join it. */
    private static final int BEATS_KEPT = 3;

    private final Supplier<Optional<StrategyInvoker>> strategies;
    private final Deadlines deadlines;
    private final ScheduledExecutorService timer;
    private final Ticker ticker;
    private final long[] recent = new long[BEATS_KEPT];
    private volatile int count = 1;
    private int beats;
    private long countedUntil;
    private @Nullable Runnable leave;
    private boolean paused;
    private boolean closed;

    /** {@code strategies} gives the one to count with, if instances need counting. */
    LiveInstances(
            Supplier<Optional<StrategyInvoker>> strategies,
            Deadlines deadlines,
            ScheduledExecutorService timer,
            Ticker ticker) {
        this.strategies = strategies;
        this.deadlines = deadlines;
        this.timer = timer;
        this.ticker = ticker;
    }

    /** The instances that were alive when Redis last answered: at least 1. */
    public int count() {
        return count;
    }

    /** Starts to beat. */
    public void start() {
        timer.execute(this::beat);
    }

    /** Stops for good. */
    @Override
    public synchronized void close() {
        closed = true;
        setPaused(true);
    }

    /** A paused instance is off the count, and sends nothing. */
    synchronized void setPaused(boolean pause) {
        paused = pause;
        Runnable leaving = leave;
        if (pause && leaving != null) {
            leave = null;
            countedUntil = 0;
            leaving.run();
        }
    }

    private void beat() {
        boolean silent;
        long cost;
        synchronized (this) {
            if (closed) {
                return;
            }
            silent = paused;
            cost = ticker.micros() < countedUntil ? 0 : 1;
        }
        strategies
                .get()
                .filter(_ -> !silent)
                .<CompletableFuture<?>>map(strategy -> ask(strategy, cost))
                .orElse(Permit.DONE)
                .whenComplete((_, _) -> timer.schedule(this::beat, BEAT_MILLIS, TimeUnit.MILLISECONDS));
    }

    private CompletableFuture<?> ask(StrategyInvoker strategy, long cost) {
        RateLimit limit = RateLimit.builder("instances")
                .strategy(strategy.name())
                .max(Integer.MAX_VALUE)
                .window(WINDOW)
                .build();
        // No key of a caller's has a tilde, so this is apart from an application's limit of the same name.
        Claim claim = new Claim(limit, "~", limit.max(), cost);
        return deadlines.ask(strategy, claim).thenAccept(answer -> heard(strategy, claim, answer));
    }

    private synchronized void heard(StrategyInvoker strategy, Claim claim, Count answer) {
        long instances = claim.max() - answer.remaining();
        if (claim.cost() > 0 || instances == 0) {
            countedUntil = ticker.micros() + answer.resetMillis() * 1000;
        }
        if (claim.cost() > 0 && strategy.has(Trait.ATOMIC)) {
            leave = () -> strategy.refund(claim, answer.stamp());
        }
        recent[beats] = instances;
        beats = (beats + 1) % BEATS_KEPT;
        count = (int) Math.max(1, Arrays.stream(recent).max().orElseThrow());
    }
}
