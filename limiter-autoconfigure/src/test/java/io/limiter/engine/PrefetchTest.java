package io.limiter.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Acquisition;
import io.limiter.Charge;
import io.limiter.Decision;
import io.limiter.PermitRequest;
import io.limiter.RateLimit;
import io.limiter.RateLimitOverrides;
import io.limiter.limits.ActiveLimit;
import io.limiter.limits.LimitRegistry;
import io.limiter.support.App;
import io.limiter.support.Pauses;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import io.micrometer.core.instrument.DistributionSummary;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Prefetch on default settings, over three instances. */
class PrefetchTest {

    private static final Duration YEARS = Duration.ofDays(3000);

    /** A bucket of this size regains one permit in 26 s, which is longer than any of these tests uses it. */
    private static final long PLENTY = 10_000_000;

    private static final App ONE = App.with(SimpleMeterRegistry.class).start();
    private static final List<App> APPS = List.of(ONE, ONE.twin(), ONE.twin());
    private static final App OTHER = APPS.get(1);

    @Retention(RetentionPolicy.RUNTIME)
    @ParameterizedTest(name = "{0}")
    @ValueSource(strings = {"fixed-window", "sliding-window", "token-bucket"})
    @interface EachStrategy {}

    @AfterAll
    static void stop() {
        APPS.forEach(App::close);
    }

    @EachStrategy
    void exactlyMaxPassHoweverTheyAreSpread(String strategy) {
        assertKept("no call was refused", () -> {
            int max = 150_000;
            String limit = onAll(strategy, max, YEARS);
            AtomicInteger left = new AtomicInteger(max - keepBusy(ONE, limit, max / 4));
            if (Tests.count(4, thread -> refusalsWhileSpending(limit, left, new Random(thread)) > 0) > 0) {
                return false;
            }
            APPS.forEach(app -> assertThat(app.allowed(limit, "k", 3)).isZero());
            return true;
        });
    }

    @EachStrategy
    void aCallWaitsForPermitsThatAnotherInstanceWillNotSpend(String strategy) {
        assertKept("the call passed", () -> {
            String limit = onAll(strategy, PLENTY, YEARS);
            long left = PLENTY - untilHolding(ONE, limit);
            if (!OTHER.limiter().tryAcquire(limit, "k", left).allowed()) {
                return false;
            }
            assertThat(ONE.allowed(limit, "k", 3)).isZero();
            return true;
        });
    }

    @EachStrategy
    void aRefusedStackDoesNotBlameALimitThatLacksOnlyBlocks(String strategy) {
        assertKept("only the spent limit refused", () -> {
            String spent = onAll("fixed-window", 1, Duration.ofHours(1));
            keepBusy(ONE, spent, 1);
            String limit = onAll(strategy, PLENTY, YEARS);
            long left = PLENTY - untilHolding(ONE, limit);
            Acquisition call =
                    OTHER.limiter().acquire(PermitRequest.of(limit, "k").withCost(left), PermitRequest.of(spent, "k"));
            assertThat(call.allowed()).isFalse();
            return call.decisions().stream()
                    .allMatch(refusal -> refusal.limit().name().equals(spent));
        });
    }

    @EachStrategy
    void aStackIsChargedInAllItsLimitsOrInNone(String strategy) {
        String loose = onAll("fixed-window", PLENTY, YEARS);
        String tight = onAll(strategy, 60_000, YEARS);
        List<Integer> passed = Tests.race(3, thread -> (int) IntStream.range(0, 30_000)
                .filter(_ -> APPS.get(thread)
                        .limiter()
                        .acquire(PermitRequest.of(loose, "k"), PermitRequest.of(tight, "k"))
                        .allowed())
                .count());
        assertThat(passed.stream().mapToInt(n -> n).sum()).isEqualTo(60_000);
        Tests.until(() -> ONE.limiter().peek(loose, "k").remaining() == PLENTY - 60_000);
    }

    @EachStrategy
    void aKeyNearItsLimitOrInAShortBurstShowsExactCounts(String strategy) {
        String near = onAll(strategy, 1000, YEARS);
        for (int left = 999; left >= 0; left--) {
            assertThat(APPS.get(left % 3).limiter().tryAcquire(near, "k").remaining())
                    .isEqualTo(left);
        }
        String quiet = onAll(strategy, PLENTY, YEARS);
        ONE.allowed(quiet, "k", 5);
        assertThat(OTHER.limiter().peek(quiet, "k").remaining()).isEqualTo(PLENTY - 5);
    }

    @EachStrategy
    void anInstanceThatDoesNotPrefetchSharesTheKey(String strategy) {
        String limit = onAll(strategy, 60_000, YEARS);
        OTHER.limiter()
                .define(ONE.limiter().limit(limit).toBuilder().prefetch(false).build());
        List<Integer> passed = Tests.race(2, thread -> APPS.get(thread).allowed(limit, "k", 70_000));
        AtomicInteger total = new AtomicInteger(passed.get(0) + passed.get(1));
        Tests.until(() -> total.addAndGet(OTHER.allowed(limit, "k", 500)) >= 60_000);
        assertThat(total.get() + ONE.allowed(limit, "k", 10)).isEqualTo(60_000);
    }

    @Test
    void aPeekAndAShutdownReturnWhatIsHeld() {
        String limit = onAll("fixed-window", PLENTY, YEARS);
        long left = PLENTY - untilHolding(ONE, limit);
        assertThat(ONE.limiter().peek(limit, "k").remaining()).isEqualTo(left);
        try (App leaving = ONE.twin()) {
            leaving.limiter().define(ONE.limiter().limit(limit));
            left -= untilHolding(leaving, limit);
        }
        assertThat(OTHER.limiter().peek(limit, "k").remaining()).isEqualTo(left);
    }

    /** The instance dies with blocks in hand: its timer stops, and it never gives them back. */
    @EachStrategy
    void aCrashWastesAMomentsDemandAndCreatesNothing(String strategy) {
        String limit = onAll(strategy, PLENTY, YEARS);
        long passed = untilHolding(ONE, limit);
        CompletableFuture<Void> revived = new CompletableFuture<>();
        ONE.bean(Threads.class).timer().execute(revived::join);
        try {
            long wasted = PLENTY - passed - OTHER.limiter().peek(limit, "k").remaining();
            assertThat(wasted).isBetween(0L, passed * 3 / 2);
            assertThat(OTHER.limiter()
                            .tryAcquire(limit, "k", PLENTY - passed + 1)
                            .allowed())
                    .isFalse();
            assertThat(OTHER.limiter()
                            .tryAcquire(limit, "k", PLENTY - passed - wasted)
                            .allowed())
                    .isTrue();
        } finally {
            revived.complete(null);
        }
    }

    @Test
    void aLoweredMaxABanOrAResetVoidsWhatIsHeld() {
        String limit = onAll("fixed-window", PLENTY, YEARS);
        RateLimitOverrides overrides = ONE.bean(RateLimitOverrides.class);
        untilHolding(ONE, limit);
        overrides.set(limit, "k", 0, Duration.ofHours(1));
        assertThat(ONE.allowed(limit, "k", 100)).isZero();
        overrides.remove(limit, "k");
        untilHolding(ONE, limit);
        ONE.limiter().reset(limit, "k");
        assertThat(ONE.limiter().tryAcquire(limit, "k").remaining()).isEqualTo(PLENTY - 1);
        untilHolding(ONE, limit);
        ONE.limiter().define(ONE.limiter().limit(limit).toBuilder().max(10).build());
        assertThat(ONE.allowed(limit, "k", 100)).isZero();
    }

    @EachStrategy
    void aResetOnAnotherInstanceLeavesNoBlockInHand(String strategy) {
        assertKept("the count began again", () -> {
            String limit = onAll(strategy, PLENTY, YEARS);
            untilHolding(ONE, limit);
            OTHER.limiter().reset(limit, "k");
            return ONE.limiter().tryAcquire(limit, "k").remaining() == PLENTY - 1;
        });
    }

    @Test
    void anOutageKnowsOfPrefetchedPermitsThatWereGivenBack() {
        try (RedisProcess redis = RedisProcess.started();
                App app =
                        App.with(SimpleMeterRegistry.class).redis(redis.port()).start()) {
            String limit = app.define("fixed-window", PLENTY, YEARS);
            long left = PLENTY - untilHolding(app, limit);
            List<Decision> calls = Stream.generate(() -> app.limiter().tryAcquire(limit, "k"))
                    .limit(2000)
                    .toList();
            app.limiter().peek(limit, "k");
            redis.kill();
            Tests.until(() -> app.limiter().tryAcquire(limit, "other").outcome() == Decision.Outcome.OUTAGE);
            calls.forEach(app.limiter()::refund);
            assertThat(app.limiter().tryAcquire(limit, "k").remaining()).isGreaterThanOrEqualTo(left - 1);
        }
    }

    @EachStrategy
    void anOutageContinuesFromTheBlocksAndRedisIsChargedExactly(String strategy) {
        try (RedisProcess redis = RedisProcess.started();
                App app =
                        App.with(SimpleMeterRegistry.class).redis(redis.port()).start()) {
            String limit = app.define(strategy, 100_000, YEARS);
            int passed = keepBusy(app, limit, 30_000);
            redis.freeze();
            passed += app.allowed(limit, "k", 20_000);
            redis.thaw();
            Tests.until(() -> app.faults().isEmpty());
            long left = 100_000 - passed;
            Tests.until(() -> app.limiter().peek(limit, "k").remaining() == left);
            passed += app.allowed(limit, "k", 30_000);
            redis.freeze();
            assertThat(passed + app.allowed(limit, "k", 50_000)).isBetween(90_000, 100_000);
            redis.thaw();
        }
    }

    @Test
    void onlyALimitThatKeepsThePromisesPrefetches() {
        List<UnaryOperator<RateLimit.Builder>> others = List.of(
                limit -> limit.strategy("sliding-log"),
                limit -> limit.charge(Charge.ON_SUCCESS),
                limit -> limit.penalty(Duration.ofMinutes(1)),
                limit -> limit.outbound(true));
        assertThat(others)
                .map(other -> ONE.bean(LimitRegistry.class).get(ONE.define("fixed-window", PLENTY, YEARS, other)))
                .noneMatch(ActiveLimit::prefetches);
    }

    private static void assertKept(String promise, BooleanSupplier scenario) {
        assertThat(Pauses.keptWhileRunning(scenario)).as(promise).isTrue();
    }

    /** Asks for the permits that are left, in runs of calls on random instances. */
    private static int refusalsWhileSpending(String limit, AtomicInteger left, Random random) {
        int refusals = 0;
        while (left.get() > 0) {
            App app = APPS.get(random.nextInt(APPS.size()));
            int usual = random.nextInt(8) == 0 ? 1 + random.nextInt(20) : 1;
            for (int calls = random.nextInt(4000); calls > 0; calls--) {
                int cost = Math.min(usual, left.getAndUpdate(permits -> Math.max(0, permits - usual)));
                if (cost > 0 && !app.limiter().tryAcquire(limit, "k", cost).allowed()) {
                    refusals++;
                }
            }
        }
        return refusals;
    }

    private static String onAll(String strategy, long max, Duration window) {
        String limit = ONE.define(strategy, max, window);
        APPS.forEach(app -> app.limiter().define(ONE.limiter().limit(limit)));
        return limit;
    }

    private static int keepBusy(App app, String limit, int calls) {
        assertThat(app.allowed(limit, "k", calls)).isEqualTo(calls);
        return calls;
    }

    /** Calls until a thousand calls in a row have hardly needed Redis, and returns how many calls that took. */
    private static long untilHolding(App app, String limit) {
        DistributionSummary sent =
                app.bean(MeterRegistry.class).get("limiter.redis.batch.size").summary();
        for (long calls = 1000; ; calls += 1000) {
            assertThat(calls).as("calls without prefetch").isLessThan(500_000);
            double before = sent.totalAmount();
            keepBusy(app, limit, 1000);
            if (sent.totalAmount() - before < 20) {
                // The next block may still be on its way. Replies come in order, so it arrives before this one.
                app.limiter().peek(limit, "another key");
                return calls;
            }
        }
    }
}
