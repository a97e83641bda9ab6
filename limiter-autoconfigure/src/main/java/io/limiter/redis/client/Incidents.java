package io.limiter.redis.client;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/** Faults that are over as soon as they happen. Each is kept until it has not happened for a while. */
final class Incidents {

    private static final long KEPT_MILLIS = 2000;

    private final Map<Fault, Incident> recent = new ConcurrentHashMap<>();
    private final LongSupplier clock;

    private record Incident(Fault fault, long at) {}

    Incidents(LongSupplier clock) {
        this.clock = clock;
    }

    /** Any thread may call it. */
    void report(Fault fault) {
        recent.put(fault.identity(), new Incident(fault, clock.getAsLong()));
    }

    Stream<Fault> current() {
        recent.values().removeIf(incident -> clock.getAsLong() - incident.at > KEPT_MILLIS);
        return recent.values().stream().map(Incident::fault);
    }
}
