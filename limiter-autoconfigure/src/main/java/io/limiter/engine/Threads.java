package io.limiter.engine;

import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** The limiter's threads. The pools start theirs on demand and let them go when idle. */
public final class Threads implements AutoCloseable {

    private static final int POOL_SIZE = Math.max(16, 2 * Runtime.getRuntime().availableProcessors());
    private static final int QUEUE_SIZE = 100_000;

    private final ScheduledThreadPoolExecutor timer =
            new ScheduledThreadPoolExecutor(1, named("limiter-timer-"), new ThreadPoolExecutor.DiscardPolicy());
    private final ThreadPoolExecutor callbacks = pool("limiter-callback-", (task, pool) -> task.run());
    private final ThreadPoolExecutor strategies = pool("limiter-strategy-", new ThreadPoolExecutor.AbortPolicy());

    /** Runs short tasks that never block. */
    public ScheduledExecutorService timer() {
        return timer;
    }

    /** Continues asynchronous calls, so that application code never holds up the thread that talks to Redis. */
    public Executor forCallbacks() {
        return callbacks;
    }

    Executor forStrategies() {
        return strategies;
    }

    @Override
    public void close() {
        timer.shutdownNow();
        strategies.shutdownNow();
        callbacks.shutdown();
    }

    private static ThreadPoolExecutor pool(String name, RejectedExecutionHandler whenFull) {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                POOL_SIZE,
                POOL_SIZE,
                30,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(QUEUE_SIZE),
                named(name),
                whenFull);
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    private static ThreadFactory named(String prefix) {
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        AtomicInteger count = new AtomicInteger();
        return task -> {
            Thread thread = new Thread(null, task, prefix + count.incrementAndGet(), 0, false);
            thread.setDaemon(true);
            thread.setContextClassLoader(loader);
            return thread;
        };
    }
}
