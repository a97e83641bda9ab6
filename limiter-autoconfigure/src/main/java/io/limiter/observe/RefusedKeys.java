package io.limiter.observe;

import io.limiter.Decision;
import io.limiter.DecisionListener;
import io.limiter.OnOutage;
import io.limiter.engine.Enforcer;
import io.limiter.limits.RefusalLog;
import io.limiter.limits.RefusalLog.Refusals;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;

/** Finds the most refused keys of each limit: in a sketch on each instance, and over all instances in the log. */
public final class RefusedKeys implements DecisionListener {

    /** How often to {@link #publish}. */
    public static final Duration PUBLISH_INTERVAL = Duration.ofSeconds(2);

    private static final int LISTED = 10;

    private final RefusalSketch sketch = new RefusalSketch();
    private final RefusalLog log;
    private final Enforcer enforcer;
    private final LongSupplier clock;

    /** {@code clock} gives microseconds since the epoch. */
    public RefusedKeys(RefusalLog log, Enforcer enforcer, LongSupplier clock) {
        this.log = log;
        this.enforcer = enforcer;
        this.clock = clock;
    }

    @Override
    public void onDecision(Decision decision) {
        boolean exceeded = switch (decision.outcome()) {
            case ALLOWED -> false;
            case REFUSED, SHADOW -> true;
            // A 503 says nothing about its caller.
            case OUTAGE -> !decision.allowed() && enforcer.outagePolicy(decision.limit()) == OnOutage.LOCAL;
        };
        if (exceeded) {
            sketch.add(decision.limit().name(), decision.key());
        }
    }

    /** Adds this instance's newest counts to the log. */
    public void publish() {
        long now = clock.getAsLong() / 1000;
        log.add(sketch.drain(now), now);
    }

    /** The most refused first. It blocks. */
    List<Refusals> top(String limit) {
        return log.read(limit, clock.getAsLong() / 1000).stream()
                .collect(Collectors.toMap(Refusals::key, Refusals::count, Long::sum, TreeMap::new))
                .entrySet()
                .stream()
                .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
                .limit(LISTED)
                .map(entry -> new Refusals(entry.getKey(), entry.getValue()))
                .toList();
    }
}
