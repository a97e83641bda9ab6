package io.limiter.observe;

import io.limiter.Decision;
import io.limiter.DecisionListener;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.DistributionSummary;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** The limiter's meters. They are tagged by limit, never by key, so their number is bounded. */
public final class LimiterMetrics implements DecisionListener {

    private final Map<String, Counter[]> decisions = new ConcurrentHashMap<>();
    private final Map<String, Counter> shed = new ConcurrentHashMap<>();
    private final MeterRegistry registry;
    private final Timer latency;
    private final DistributionSummary batchSize;

    public LimiterMetrics(MeterRegistry registry, BooleanSupplier breakerOpen) {
        this.registry = registry;
        this.latency = Timer.builder("limiter.redis.latency")
                .description("Round trips to Redis")
                .register(registry);
        this.batchSize = DistributionSummary.builder("limiter.redis.batch.size")
                .description("Decisions and refunds in one round trip")
                .register(registry);
        Gauge.builder("limiter.breaker.open", () -> breakerOpen.getAsBoolean() ? 1 : 0)
                .description("1 while calls are not waiting for some Redis node")
                .register(registry);
    }

    @Override
    public void onDecision(Decision decision) {
        decisions.computeIfAbsent(decision.limit().name(), this::counters)[indexOf(decision.outcome())].increment();
    }

    public void onBatch(int operations, long nanos) {
        latency.record(nanos, TimeUnit.NANOSECONDS);
        batchSize.record(operations);
    }

    public void onShed(String limit) {
        shed.computeIfAbsent(
                        limit,
                        name -> Counter.builder("limiter.redis.shed")
                                .description(
                                        "Calls that were turned away because more were waiting than Redis could answer")
                                .tag("limit", name)
                                .register(registry))
                .increment();
    }

    @SuppressWarnings("EnumOrdinal") // The array is filled from values(), in this very JVM.
    private static int indexOf(Decision.Outcome outcome) {
        return outcome.ordinal();
    }

    private Counter[] counters(String limit) {
        return Arrays.stream(Decision.Outcome.values())
                .map(outcome -> Counter.builder("limiter.decisions")
                        .description("Decisions of a limit")
                        .tags("limit", limit, "outcome", outcome.name().toLowerCase(Locale.ROOT))
                        .register(registry))
                .toArray(Counter[]::new);
    }
}
