package io.limiter.engine;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import reactor.core.scheduler.Schedulers;

/** The limiter's threads, apart from the Redis client's. They start on demand, and those of the pools end when idle. */
public final class Threads implements AutoCloseable {

    private static final boolean REACTOR_PRESENT =
            ClassUtils.isPresent("reactor.core.scheduler.Schedulers", Threads.class.getClassLoader());
    private static final int POOL_SIZE = Math.max(16, 2 * Runtime.getRuntime().availableProcessors());
    private static final int QUEUE_SIZE = 100_000;
    private static final long STALL_MILLIS = 20;

    private final ScheduledThreadPoolExecutor timer =
            new ScheduledThreadPoolExecutor(1, named("limiter-timer-"), new ThreadPoolExecutor.DiscardPolicy());
    private final ThreadPoolExecutor callbacks =
            pool(named("limiter-callback-"), Integer.MAX_VALUE, (task, _) -> task.run());
    private final ThreadFactory strategyThreads = named("limiter-strategy-");
    private final List<ThreadPoolExecutor> strategyPools = new CopyOnWriteArrayList<>();
    private final AtomicBoolean watching = new AtomicBoolean();

    public Threads() {
        timer.setRemoveOnCancelPolicy(true);
    }

    /** Whether the calling thread is one that must not block. */
    static boolean isEventLoop() {
        return REACTOR_PRESENT && Schedulers.isInNonBlockingThread();
    }

    /** Runs short tasks that never block, and never application code. */
    public ScheduledExecutorService timer() {
        return timer;
    }

    /** A new pool for an application's strategy, so that a strategy that blocks holds up no other. */
    public Executor newStrategyPool() {
        ThreadPoolExecutor pool = pool(strategyThreads, POOL_SIZE, new ThreadPoolExecutor.AbortPolicy());
        strategyPools.add(pool);
        return pool;
    }

    /**
     * Continues an asynchronous call, so that application code never holds up the thread that talks to Redis. That code
     * may block until a later callback has run, so the pool grows whenever its queue stands still.
     */
    void callBack(Runnable task) {
        callbacks.execute(task);
        if (!watching.get() && watching.compareAndSet(false, true)) {
            watch(null);
        }
    }

    @Override
    public void close() {
        timer.shutdownNow();
        strategyPools.forEach(ThreadPoolExecutor::shutdownNow);
        callbacks.shutdown();
    }

    private void watch(@Nullable Runnable headBefore) {
        timer.schedule(
                () -> {
                    Runnable head = callbacks.getQueue().peek();
                    if (head != null) {
                        if (head.equals(headBefore)) {
                            callbacks.setCorePoolSize(callbacks.getPoolSize() + POOL_SIZE);
                        }
                        watch(head);
                        return;
                    }
                    callbacks.setCorePoolSize(POOL_SIZE);
                    watching.set(false);
                    if (!callbacks.getQueue().isEmpty() && watching.compareAndSet(false, true)) {
                        watch(null);
                    }
                },
                STALL_MILLIS,
                TimeUnit.MILLISECONDS);
    }

    private static ThreadPoolExecutor pool(ThreadFactory threads, int mostThreads, RejectedExecutionHandler rejected) {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                POOL_SIZE, mostThreads, 30, TimeUnit.SECONDS, new LinkedBlockingQueue<>(QUEUE_SIZE), threads, rejected);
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
