package io.limiter.limits;

import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** The keys that limits have refused most, by the minute, from all instances. Minutes count from the epoch. */
public interface RefusalLog {

    /** How many minutes are kept, with the present one. */
    int MINUTES = 15;

    /** How many keys are kept for each limit and minute. */
    int KEYS_KEPT = 200;

    /** So many refusals of a stored key. */
    record Refusals(String key, long count) {}

    /** Adds refusals, by limit, to the minute of this time. It never blocks, and what cannot be stored is lost. */
    void add(Map<String, List<Refusals>> byLimit, long nowMillis);

    /** What is kept for a limit. A key appears once for each of its minutes. It may block. */
    List<Refusals> read(String limit, long nowMillis);

    static long minuteOf(long millis) {
        return TimeUnit.MILLISECONDS.toMinutes(millis);
    }
}
