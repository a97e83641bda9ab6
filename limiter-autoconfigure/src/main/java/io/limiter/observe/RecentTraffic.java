package io.limiter.observe;

import io.limiter.Decision;
import io.limiter.DecisionListener;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/** The calls that each limit admitted and refused on this instance in each of the last seconds, for the console. */
public final class RecentTraffic implements DecisionListener {

    /** How often to {@link #sample}. */
    public static final Duration SAMPLE_INTERVAL = Duration.ofSeconds(1);

    private static final int SAMPLES = 60;

    private final Map<String, Traffic> byLimit = new ConcurrentHashMap<>();

    private record Traffic(Series admitted, Series refused) {}

    @Override
    public void onDecision(Decision decision) {
        Traffic traffic =
                byLimit.computeIfAbsent(decision.limit().name(), _ -> new Traffic(new Series(), new Series()));
        (decision.allowed() ? traffic.admitted : traffic.refused).current.increment();
    }

    /** Ends the present second, and forgets the limits that have been idle for all that are kept. */
    public void sample() {
        byLimit.values().removeIf(traffic -> traffic.admitted.sample() + traffic.refused.sample() == 0);
    }

    /** The oldest second first. Empty for an idle limit. */
    Map<String, List<Long>> of(String limit) {
        Traffic traffic = byLimit.get(limit);
        return traffic == null
                ? Map.of()
                : Map.of("admitted", traffic.admitted.samples, "refused", traffic.refused.samples);
    }

    private static final class Series {

        final LongAdder current = new LongAdder();
        volatile List<Long> samples = Collections.nCopies(SAMPLES, 0L);
        private long counted;

        /** Returns the sum of all samples. */
        long sample() {
            long total = current.sum();
            List<Long> next = new ArrayList<>(samples.subList(1, SAMPLES));
            next.add(total - counted);
            counted = total;
            samples = next;
            return next.stream().mapToLong(Long::longValue).sum();
        }
    }
}
