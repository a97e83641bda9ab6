package io.limiter.memory;

import java.time.Instant;
import java.time.temporal.ChronoUnit;

/** The time for everything that this instance counts, remembers or waits for. */
@FunctionalInterface
public interface Ticker {

    /** Microseconds since the epoch. It never goes back. */
    long micros();

    /** Starts at the wall clock's time, and ignores later steps of that clock. */
    static Ticker system() {
        long offset = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now()) - System.nanoTime() / 1000;
        return () -> offset + System.nanoTime() / 1000;
    }
}
