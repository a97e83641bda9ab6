package io.limiter.support;

import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/** For promises that hold only while an instance runs, and so not while the tests' JVM is paused. */
public final class Pauses {

    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(20);
    private static final int MOST_TRIES = 5;

    private Pauses() {}

    /** Whether the scenario kept its promise. If it did not, and the JVM was paused meanwhile, it runs again. */
    public static boolean keptWhileRunning(BooleanSupplier scenario) {
        for (int tries = 1; ; tries++) {
            AtomicLong lastBeat = new AtomicLong(System.nanoTime());
            AtomicBoolean paused = new AtomicBoolean();
            Runnable beat = () -> {
                long now = System.nanoTime();
                paused.compareAndSet(false, now - lastBeat.getAndSet(now) > PAUSE_NANOS);
            };
            try (ScheduledExecutorService heart = Executors.newSingleThreadScheduledExecutor()) {
                heart.scheduleWithFixedDelay(beat, 0, 1, TimeUnit.MILLISECONDS);
                if (scenario.getAsBoolean()) {
                    return true;
                }
            }
            beat.run();
            if (!paused.get() || tries == MOST_TRIES) {
                return false;
            }
        }
    }
}
