package io.limiter.memory;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** The system's time, plus what an application's tests have skipped. */
public final class AdjustableTicker implements Ticker {

    private final Ticker system = Ticker.system();
    private final AtomicLong skipped = new AtomicLong();

    @Override
    public long micros() {
        return system.micros() + skipped.get();
    }

    void advance(Duration duration) {
        if (duration.isNegative()) {
            throw new IllegalArgumentException("The clock cannot go back, and " + duration + " is negative");
        }
        skipped.addAndGet(TimeUnit.MICROSECONDS.convert(duration));
    }
}
