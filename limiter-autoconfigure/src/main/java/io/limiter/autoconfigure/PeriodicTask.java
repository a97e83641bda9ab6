package io.limiter.autoconfigure;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.context.SmartLifecycle;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/**
 * Runs a task when the context starts, before anything serves calls, and then again and again on a thread of its own
 * until the context stops.
 */
final class PeriodicTask implements SmartLifecycle {

    private static final Log LOG = LogFactory.getLog(PeriodicTask.class);

    private final String name;
    private final Duration interval;
    private final @Nullable Runnable task;
    private volatile @Nullable ScheduledExecutorService thread;
    private boolean failing;

    /** With no task it does nothing, and has no thread. */
    PeriodicTask(String name, Duration interval, @Nullable Runnable task) {
        this.name = name;
        this.interval = interval;
        this.task = task;
    }

    @Override
    public void start() {
        if (task == null) {
            return;
        }
        run(task);
        CustomizableThreadFactory threads = new CustomizableThreadFactory("limiter-" + name + "-");
        threads.setDaemon(true);
        ScheduledExecutorService started = Executors.newSingleThreadScheduledExecutor(threads);
        started.scheduleWithFixedDelay(
                () -> run(task), interval.toMillis(), interval.toMillis(), TimeUnit.MILLISECONDS);
        thread = started;
    }

    @Override
    public void stop() {
        Optional.ofNullable(thread).ifPresent(ScheduledExecutorService::shutdownNow);
        thread = null;
    }

    @Override
    public boolean isRunning() {
        return thread != null;
    }

    /** Next after the connection to Redis. */
    @Override
    public int getPhase() {
        return Integer.MIN_VALUE + 1;
    }

    private void run(Runnable work) {
        try {
            work.run();
            failing = false;
        } catch (RuntimeException e) {
            if (!failing) {
                LOG.error("The limiter's task '" + name + "' failed, and will be tried again", e);
            }
            failing = true;
        }
    }
}
