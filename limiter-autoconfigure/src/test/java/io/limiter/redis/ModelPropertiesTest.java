package io.limiter.redis;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.lifecycle.AfterContainer;

/** Random timelines of calls, refunds and changes of max, in Redis and in a model. */
class ModelPropertiesTest {

    private static final HandSetClock CLOCK = new HandSetClock();

    record Shape(long max, Duration window) {}

    /** Fractions: of the window that passes first, of the max that it costs. Equal times make one batch. */
    record Step(double pause, double cost, boolean refund, int maxFactor) {}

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
        Model model = Model.of(strategy, shape.window.toMillis() * 1000);
        Deque<Map.Entry<Model.Grant, CompletableFuture<Count>>> grants = new ArrayDeque<>();
        List<Runnable> pending = new ArrayList<>();
        long now = HandSetClock.START;
        CLOCK.set(now);
        for (Step step : timeline) {
            if (!batched || step.pause > 0) {
                pending.forEach(Runnable::run);
                pending.clear();
                now += (long) (step.pause * model.window);
                CLOCK.set(now);
            }
            long max = shape.max * step.maxFactor;
            if (step.refund && !grants.isEmpty()) {
                Map.Entry<Model.Grant, CompletableFuture<Count>> grant =
                        step.cost < 0.25 ? grants.pollFirst() : grants.pollLast();
                Claim claim = new Claim(base.limit(), base.key(), max, grant.getKey().permits);
                model.give(grant.getKey(), now, max);
                pending.add(CLOCK.strategy()
                        .refund(claim, grant.getValue().join().stamp())
                        .toCompletableFuture()::join);
                continue;
            }
            Claim claim = new Claim(base.limit(), base.key(), max, Math.round(step.cost * (max - 1)) + 1);
            CompletableFuture<Count> answer = CLOCK.strategy().acquire(claim).toCompletableFuture();
            boolean fits = model.used(now, max) + claim.cost() <= max;
            if (fits) {
                Model.Grant grant = new Model.Grant();
                grant.time = now;
                grant.permits = claim.cost();
                model.take(grant, max);
                grants.add(Map.entry(grant, answer));
            }
            long remaining = Math.max(0, max - model.used(now, max));
            List<Object> expected = List.of(
                    fits,
                    remaining,
                    waitMillis(model, now, max, fits ? 1 : claim.cost()),
                    waitMillis(model, now, max, max));
            pending.add(() -> {
                Count count = answer.join();
                assertThat(List.of(count.allowed(), count.remaining(), count.retryMillis(), count.resetMillis()))
                        .isEqualTo(expected);
            });
        }
        pending.forEach(Runnable::run);
    }

    /** The fewest whole milliseconds after which the permits are free, by bisection. */
    private static long waitMillis(Model model, long now, long max, long permits) {
        long low = -1;
        long high = 4 * model.window / 1000;
        while (high - low > 1) {
            long middle = (low + high) / 2;
            if (model.used(now + middle * 1000, max) + permits <= max) {
                high = middle;
            } else {
                low = middle;
            }
        }
        return high;
    }
}
