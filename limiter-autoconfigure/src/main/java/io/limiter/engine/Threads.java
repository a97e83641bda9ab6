package io.limiter.engine;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.springframework.util.ClassUtils;
import reactor.core.scheduler.Schedulers;

/** The limiter's threads, apart from the Redis client's. They start on demand, and those of the pools end when idle. */
public final class Threads implements AutoCloseable {

    private static final boolean REACTOR_PRESENT =
            ClassUtils.isPresent("reactor.core.scheduler.Schedulers", Threads.class.getClassLoader());
    private static final int POOL_SIZE = Math.max(16, 2 * Runtime.getRuntime().availableProcessors());
    private static final int QUEUE_SIZE = 100_000;

    private final ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(
            1, named(Thread.ofPlatform().daemon(), "timer"), new ThreadPoolExecutor.DiscardPolicy());
    private final ThreadFactory callbacks = named(Thread.ofVirtual(), "callback");
    private final ThreadFactory strategyThreads = named(Thread.ofPlatform().daemon(), "strategy");
    private final List<ThreadPoolExecutor> strategyPools = new CopyOnWriteArrayList<>();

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
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                POOL_SIZE, POOL_SIZE, 30, TimeUnit.SECONDS, new LinkedBlockingQueue<>(QUEUE_SIZE), strategyThreads);
        pool.allowCoreThreadTimeOut(true);
        strategyPools.add(pool);
        return pool;
    }

    /**
     * Continues an asynchronous call, so that application code never holds up the thread that talks to Redis. That code
     * may block until a later callback has run, so each one has a virtual thread of its own.
     */
    void callBack(Runnable task) {
        callbacks.newThread(task).start();
    }

    @Override
    public void close() {
        timer.shutdownNow();
        strategyPools.forEach(ThreadPoolExecutor::shutdownNow);
    }

    private static ThreadFactory named(Thread.Builder builder, String name) {
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        ThreadFactory threads = builder.name("limiter-" + name + "-", 1)
                .inheritInheritableThreadLocals(false)
                .factory();
        return task -> {
            Thread thread = threads.newThread(task);
            thread.setContextClassLoader(loader);
            return thread;
        };
    }
}
