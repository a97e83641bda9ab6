package io.limiter.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Acquisition;
import io.limiter.Charge;
import io.limiter.Decision;
import io.limiter.PermitRequest;
import io.limiter.RateLimit;
import io.limiter.engine.Enforcer;
import io.limiter.support.AllStrategies;
import io.limiter.support.App;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** An outage continues the count, over three instances that know of each other. */
class OutageCountTest {

    private static final Duration LONG = Duration.ofDays(3000);

    private static RedisProcess redis;
    private static List<App> apps;

    @BeforeAll
    static void start() {
        redis = RedisProcess.started();
        App first = App.with().redis(redis.port()).countingInstances().start();
        apps = List.of(first, first.twin(), first.twin());
        define("fixed-window", 1, UnaryOperator.identity());
    }

    @AfterAll
    static void stop() {
        apps.forEach(App::close);
        redis.close();
    }

    @BeforeEach
    void allAreCounting() {
        redis.thaw();
        apps.forEach(Invariants::awaitCounting);
        awaitInstances(3);
    }

    private static void awaitInstances(int count) {
        Tests.until(() -> apps.stream()
                .allMatch(app -> app.bean(Enforcer.class).instances().count() == count));
    }

    private static String define(String strategy, long max, UnaryOperator<RateLimit.Builder> more) {
        String limit = apps.get(0).define(strategy, max, LONG, more);
        apps.forEach(app -> app.limiter().define(apps.get(0).limiter().limit(limit)));
        return limit;
    }

    private static String define(String strategy, long max) {
        return define(strategy, max, UnaryOperator.identity());
    }

    private static void spread(String limit, int calls) {
        IntStream.range(0, calls)
                .forEach(i -> assertThat(apps.get(i % 3).allowed(limit, "k", 1)).isOne());
    }

    private static int flood(String limit) {
        return Tests.count(
                600, i -> apps.get(i % 3).limiter().tryAcquire(limit, "k").allowed());
    }

    private static void beginOutage() {
        redis.freeze();
        Tests.until(() -> apps.stream().noneMatch(app -> app.faults().isEmpty()));
    }

    private static void endOutage() {
        redis.thaw();
        apps.forEach(Invariants::awaitCounting);
    }

    @AllStrategies
    void nearlyExhaustedKeysPassAboutOneMoreCallOnEachInstance(String strategy) {
        String logins = define(strategy, 5);
        String quota = define(strategy, 100);
        spread(logins, 4);
        spread(quota, 99);

        redis.freeze();

        assertThat(4 + flood(logins)).isBetween(5, 8);
        assertThat(99 + flood(quota)).isBetween(100, 103);
        endOutage();
        Tests.until(() -> Stream.of(logins, quota)
                .noneMatch(limit -> apps.get(0).limiter().peek(limit, "k").allowed()));
    }

    @Test
    void anUnknownKeyIsSharedEvenlyAndASteadyClientKeepsItsAllowance() {
        String unknown = define("fixed-window", 100);
        String steady = define("fixed-window", 100);
        apps.get(1).allowed(steady, "k", 10);

        beginOutage();

        assertThat(apps.stream().map(app -> app.allowed(unknown, "k", 200))).containsOnly(34);
        assertThat(apps.get(1).allowed(steady, "k", 200)).isEqualTo(90);
    }

    @AllStrategies
    void whatWasAdmittedIsChargedOnceWithNoFurtherCall(String strategy) {
        String limit = define(strategy, 100);
        spread(limit, 9);
        beginOutage();
        spread(limit, 30);
        endOutage();
        // An instance that took no part in the outage cannot set off the charge by reading.
        try (App reader = apps.get(0).twin()) {
            reader.limiter().define(apps.get(0).limiter().limit(limit));
            Tests.until(() -> reader.limiter().peek(limit, "k").remaining() <= 61);
        }

        assertThat(flood(limit)).isEqualTo(61);
    }

    @Test
    void callsInFlightWhenTheOutageBeginsAreChargedOnce() {
        String limit = define("fixed-window", 300);
        spread(limit, 9);
        redis.freeze();
        assertThat(Tests.count(
                        60,
                        i -> apps.get(i % 3).limiter().tryAcquire(limit, "k").allowed()))
                .isEqualTo(60);
        endOutage();

        apps.forEach(app -> app.limiter().peek(limit, "k"));
        Tests.until(() -> apps.get(0).limiter().peek(limit, "k").remaining() <= 231);
        assertThat(flood(limit)).isEqualTo(231);
    }

    @Test
    void aCallThatRedisRefusesTooLateIsChargedToo() {
        App app = apps.get(0);
        String limit = define("fixed-window", 5);
        apps.get(1).allowed(limit, "k", 5);
        redis.freeze();
        // This instance knows nothing of the key. Unless it noticed the outage first, the claim reaches Redis.
        assertThat(app.allowed(limit, "k", 1)).isOne();
        endOutage();

        app.limiter().define(app.limiter().limit(limit).toBuilder().max(10).build());
        Tests.until(() -> app.limiter().peek(limit, "k").remaining() == 4);
    }

    @Test
    void nothingIsChargedForARefundedCallOrToALaterWindow() {
        App app = apps.get(0);
        String refunded = define("fixed-window", 30);
        String brief = app.define("fixed-window", 30, Duration.ofMillis(500));
        beginOutage();
        app.limiter().refund(app.limiter().tryAcquire(refunded, "k"));
        Decision refundedLater = app.limiter().tryAcquire(refunded, "k", 2);
        app.limiter().tryAcquire(refunded, "k", 3);
        assertThat(app.allowed(brief, "k", 5)).isEqualTo(5);
        Tests.untilClock(System.currentTimeMillis() + 501);
        endOutage();

        assertThat(app.limiter().peek(brief, "k").remaining()).isEqualTo(30);
        assertThat(app.limiter().peek(refunded, "k").remaining()).isEqualTo(25);
        app.limiter().refund(refundedLater);
        assertThat(app.limiter().peek(refunded, "k").remaining()).isEqualTo(27);
    }

    @Test
    void aPenaltyHoldsThroughAnOutageAndFailuresInOneCountAfterIt() {
        App app = apps.get(0);
        UnaryOperator<RateLimit.Builder> guard =
                more -> more.charge(Charge.ON_FAILURE).penalty(Duration.ofDays(3600));
        String limit = define("fixed-window", 5, guard);
        Predicate<String> guess = user -> {
            try (Acquisition call = app.limiter().acquire(PermitRequest.of(limit, user))) {
                return call.allowed();
            }
        };
        assertThat(Stream.generate(() -> "locked").limit(6).filter(guess)).hasSize(5);
        assertThat(Stream.generate(() -> "later").limit(3).filter(guess)).hasSize(3);

        beginOutage();
        assertThat(app.limiter().tryAcquire(limit, "locked").retryAfter()).isGreaterThan(Duration.ofDays(3599));
        assertThat(Stream.generate(() -> "later").limit(2).filter(guess)).hasSize(2);
        endOutage();

        Tests.until(() -> app.limiter()
                        .acquire(PermitRequest.of(limit, "later"))
                        .retryAfter()
                        .toDays()
                >= 3599);
    }

    @Test
    void aFloodOnOneLimitFreesNoKeyOfAnother() {
        App app = apps.get(0);
        String guarded = define("fixed-window", 10);
        String flooded = define("fixed-window", 1);
        assertThat(app.allowed(guarded, "spent", 10) + app.allowed(guarded, "nearly", 9))
                .isEqualTo(19);
        for (int batch = 0; batch < 120; batch++) {
            IntStream.range(batch * 1000, batch * 1000 + 1000)
                    .mapToObj(key -> app.limiter().tryAcquireAsync(flooded, key).exceptionally(_ -> null))
                    .toList()
                    .forEach(CompletableFuture::join);
        }

        beginOutage();

        assertThat(List.of(app.allowed(guarded, "spent", 10), app.allowed(guarded, "nearly", 10)))
                .containsExactly(0, 1);
    }

    @Test
    void anInstanceIsCountedWhileItRunsInAKeyThatExpires() {
        try (App fourth = apps.get(0).twin()) {
            fourth.define("fixed-window", 1, LONG);
            awaitInstances(4);
            Tests.until(() -> redis.ask(admin -> admin.pttl("limiter:" + fourth.name() + ":instances:f10s:{~}")) > 0);
        }
        awaitInstances(3);
    }
}
