package io.limiter.redis;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.RateLimit;
import io.limiter.limits.LimitRegistry;
import io.limiter.limits.Strategies;
import io.limiter.memory.Counter;
import io.limiter.memory.MemoryStore;
import io.limiter.spi.AtomicCounterStrategy;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.lifecycle.AfterContainer;

/** Random timelines of calls, refunds, settlements and changes of max, in Redis and in the same algorithms in Java. */
class ModelPropertiesTest {

    private static final HandSetClock CLOCK = new HandSetClock();

    record Shape(long max, Duration window) {}

    /** Fractions: of the window that passes first, of the max that it costs. Equal times make one batch. */
    record Step(double pause, double cost, Action action, int maxFactor) {}

    enum Action {
        CALL,
        REFUND,
        SETTLE
    }

    record Grant(long permits, Count inModel, CompletableFuture<Count> inRedis) {}

    @AfterContainer
    static void stop() {
        CLOCK.close();
    }

    @Provide
    Arbitrary<String> strategies() {
        return Arbitraries.of("fixed-window", "sliding-window", "sliding-log", "token-bucket");
    }

    @Provide
    Arbitrary<Shape> shapes() {
        return Arbitraries.of(
                new Shape(1, Duration.ofDays(30)), new Shape(1_000_000_000, Duration.ofSeconds(1)),
                new Shape(3, Duration.ofMillis(1)), new Shape(7, Duration.ofMillis(300)),
                new Shape(20, Duration.ofMinutes(1)), new Shape(333_333_333_333_333L, Duration.ofDays(30)));
    }

    @Provide
    Arbitrary<List<Step>> timelines() {
        Arbitrary<Double> fraction = Arbitraries.doubles().between(0, 1).ofScale(6);
        return Combinators.combine(
                        Arbitraries.oneOf(
                                Arbitraries.just(0.0),
                                Arbitraries.of(0.0, 0.5, 1.0, 2.0),
                                fraction.map(f -> f * f * f)),
                        fraction.map(f -> f * f),
                        Arbitraries.of(0, 0, 0, 0, 1, 2).map(i -> Action.values()[i]),
                        Arbitraries.of(1, 1, 1, 1, 1, 2, 3))
                .as(Step::new)
                .list()
                .ofMinSize(10)
                .ofMaxSize(50);
    }

    @Property(tries = 1000, seed = "20270104", shrinking = ShrinkingMode.OFF)
    void redisAgreesWithTheModel(
            @ForAll("strategies") String strategy,
            @ForAll("shapes") Shape shape,
            @ForAll("timelines") List<Step> timeline,
            @ForAll boolean batched) {
        Claim base = HandSetClock.claim(strategy, shape.max, shape.window);
        AtomicLong time = new AtomicLong(HandSetClock.START);
        MemoryStore model = new MemoryStore(time::get);
        long window = shape.window.toMillis() * 1000;
        Deque<Grant> grants = new ArrayDeque<>();
        List<Runnable> pending = new ArrayList<>();
        CLOCK.set(time.get());
        for (Step step : timeline) {
            if (!batched || step.pause > 0) {
                pending.forEach(Runnable::run);
                pending.clear();
                CLOCK.set(time.addAndGet((long) (step.pause * window)));
            }
            long max = shape.max * step.maxFactor;
            if (step.action != Action.CALL && !grants.isEmpty()) {
                Grant grant = step.cost < 0.25 ? grants.pollFirst() : grants.pollLast();
                // A real cost is up to twice the max, and small ones are the likeliest.
                long actual = step.action == Action.REFUND ? 0 : (long) (step.cost * step.cost * 2 * shape.max);
                Claim estimate = new Claim(base.limit(), base.key(), max, grant.permits);
                settle(model, estimate, grant.inModel.stamp(), actual);
                pending.add(
                        settle(CLOCK.strategy(), estimate, grant.inRedis.join().stamp(), actual)::join);
                continue;
            }
            Claim claim = new Claim(base.limit(), base.key(), max, Math.round(step.cost * (max - 1)) + 1);
            CompletableFuture<Count> answer = CLOCK.strategy().acquire(claim).toCompletableFuture();
            Count expected = model.acquire(claim).toCompletableFuture().join();
            if (expected.allowed()) {
                grants.add(new Grant(claim.cost(), expected, answer));
            }
            assertThat(List.of(expected.retryMillis(), expected.resetMillis()))
                    .containsExactly(
                            waitMillis(model, time, claim.withCost(expected.allowed() ? 1 : claim.cost())),
                            waitMillis(model, time, claim.withCost(max)));
            pending.add(() -> assertThat(answer.join())
                    .usingRecursiveComparison()
                    .ignoringFields("stamp")
                    .isEqualTo(expected));
        }
        pending.forEach(Runnable::run);
    }

    /** What the engine asks of a strategy, to replace an estimate by the real cost. */
    private static CompletableFuture<?> settle(AtomicCounterStrategy store, Claim estimate, long stamp, long actual) {
        if (actual < estimate.cost()) {
            Claim credit = estimate.withCost(estimate.cost() - actual);
            return store.refund(credit, Counter.stampPast(credit, stamp, actual))
                    .toCompletableFuture();
        }
        RateLimit limit = estimate.limit();
        LimitRegistry limits = new LimitRegistry(new Strategies(Map.of(limit.strategy(), store), Map.of(), null), true);
        limits.define(limit);
        return store.acquire(limits.get(limit.name()).overdraft(estimate.withCost(actual - estimate.cost())))
                .toCompletableFuture();
    }

    /** Calls, releases and renewals, against a plain list of the leases that should be alive. */
    @Property(tries = 200, seed = "20270105", shrinking = ShrinkingMode.OFF)
    void leasesAgreeWithTheModel(@ForAll("timelines") List<Step> timeline) {
        RateLimit limit = RateLimit.builder("l").strategy("concurrency").max(6).build();
        AtomicLong time = new AtomicLong(HandSetClock.START);
        for (AtomicCounterStrategy store : List.of(CLOCK.strategy(), new MemoryStore(time::get))) {
            String key = UUID.randomUUID().toString();
            List<long[]> leases = new ArrayList<>(); // permits, stamp, end
            for (Step step : timeline) {
                CLOCK.set(time.addAndGet((long) (step.pause * 4_000_000)));
                long now = time.get() / 1000;
                Claim claim = new Claim(limit, key, 6L * step.maxFactor, 1 + (long) (step.cost * 5));
                if (step.action == Action.CALL || leases.isEmpty()) {
                    long used = leases.stream()
                            .filter(lease -> lease[2] > now)
                            .mapToLong(lease -> lease[0])
                            .sum();
                    boolean fits = used + claim.cost() <= claim.max();
                    Count count = store.acquire(claim).toCompletableFuture().join();
                    long left = Math.max(0, claim.max() - used - (fits ? claim.cost() : 0));
                    assertThat(count).isEqualTo(Count.inWindow(fits, left, 1000, count.stamp()));
                    if (fits) {
                        leases.add(new long[] {claim.cost(), count.stamp(), now + 10_000});
                    }
                    continue;
                }
                long[] lease = leases.get((int) (step.cost * (leases.size() - 1)));
                if (step.action == Action.REFUND) {
                    leases.remove(lease);
                    store.refund(claim.withCost(lease[0]), lease[1])
                            .toCompletableFuture()
                            .join();
                } else {
                    lease[2] = now + 10_000;
                    store.renew(claim.withCost(lease[0]), lease[1])
                            .toCompletableFuture()
                            .join();
                }
            }
        }
    }

    /** The fewest whole milliseconds after which the claim's cost is free, by bisection, to check the formulas. */
    private static long waitMillis(MemoryStore model, AtomicLong time, Claim claim) {
        long now = time.get();
        long low = -1;
        long high = 100 * claim.limit().window().length().toMillis();
        while (high - low > 1) {
            long middle = (low + high) / 2;
            time.set(now + middle * 1000);
            if (model.acquire(claim.withCost(0)).toCompletableFuture().join().remaining() >= claim.cost()) {
                high = middle;
            } else {
                low = middle;
            }
        }
        time.set(now);
        return high;
    }
}
