package io.limiter.redis;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.memory.MemoryStore;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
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

/** Random timelines of calls, refunds and changes of max, in Redis and in the same algorithms in Java. */
class ModelPropertiesTest {

    private static final HandSetClock CLOCK = new HandSetClock();

    record Shape(long max, Duration window) {}

    /** Fractions: of the window that passes first, of the max that it costs. Equal times make one batch. */
    record Step(double pause, double cost, boolean refund, int maxFactor) {}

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
                        Arbitraries.of(false, false, false, true),
                        Arbitraries.of(1, 1, 1, 1, 1, 2, 3))
                .as(Step::new)
                .list()
                .ofMinSize(10)
                .ofMaxSize(50);
    }

    @Property(tries = 800, seed = "20270104", shrinking = ShrinkingMode.OFF)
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
            if (step.refund && !grants.isEmpty()) {
                Grant grant = step.cost < 0.25 ? grants.pollFirst() : grants.pollLast();
                Claim claim = new Claim(base.limit(), base.key(), max, grant.permits);
                model.refund(claim, grant.inModel.stamp());
                pending.add(CLOCK.strategy()
                        .refund(claim, grant.inRedis.join().stamp())
                        .toCompletableFuture()::join);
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

    /** The fewest whole milliseconds after which the claim's cost is free, by bisection, to check the formulas. */
    private static long waitMillis(MemoryStore model, AtomicLong time, Claim claim) {
        long now = time.get();
        long low = -1;
        long high = 4 * claim.limit().window().length().toMillis();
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
