package io.limiter.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.limiter.Acquisition;
import io.limiter.Charge;
import io.limiter.Decision;
import io.limiter.InMemoryCounters;
import io.limiter.PermitRequest;
import io.limiter.RateLimitExceededException;
import io.limiter.RateLimited;
import io.limiter.limits.LimitRegistry;
import io.limiter.support.App;
import io.limiter.support.AtomicStrategies;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Under ON_FAILURE, calls that are still running are no failures. */
class ParallelLoginsTest {

    private static App one;
    private static App two;

    static class Logins {

        @RateLimited(
                name = "login",
                key = "#user",
                max = 5,
                window = "1h",
                charge = Charge.ON_FAILURE,
                failureIf = "!#result")
        public boolean login(String user, BooleanSupplier password) {
            return password.getAsBoolean();
        }
    }

    private static App.Builder guarded() {
        return App.with(Logins.class).set("limiter.limits.login.penalty=30m");
    }

    // A slow machine must not use up the wait. The default is tested below.
    @BeforeAll
    static void start() {
        one = guarded().set("limiter.limits.login.max-wait=1m").start();
        two = one.twin();
    }

    @AfterAll
    static void stop() {
        one.close();
        two.close();
    }

    /** Calls in parallel. The first five stay in the method until all have set out. Returns how many reached it. */
    private static int reaching(int calls, String user, boolean right, App... apps) {
        AtomicInteger setOut = new AtomicInteger();
        AtomicInteger reached = new AtomicInteger();
        int passed = Tests.count(
                calls,
                i -> Tests.passes(() -> {
                    setOut.incrementAndGet();
                    apps[i % apps.length].bean(Logins.class).login(user, () -> {
                        reached.incrementAndGet();
                        Tests.until(() -> setOut.get() == calls && reached.get() >= 5);
                        return right;
                    });
                }));
        assertThat(passed).isEqualTo(reached.get());
        return passed;
    }

    private static Decision refusal(App app, String user) {
        return ((RateLimitExceededException)
                        catchThrowable(() -> app.bean(Logins.class).login(user, () -> true)))
                .decision();
    }

    @AtomicStrategies
    void ofFiftyOverTwoInstancesAllRightOnesPassAndFiveWrongOnes(String strategy) {
        for (App app : List.of(one, two)) {
            app.limiter()
                    .define(app.limiter().limit("login").toBuilder()
                            .strategy(strategy)
                            .window(Duration.ofDays(3000))
                            .penalty(Duration.ofDays(3650))
                            .build());
        }
        assertThat(reaching(50, "right", true, one, two)).isEqualTo(50);
        assertThat(one.limiter().peek("login", "right").remaining()).isEqualTo(5);

        assertThat(reaching(50, "wrong", false, one, two)).isEqualTo(5);
        assertThat(one.keys("login"))
                .anyMatch(key -> key.contains("login:" + (strategy.equals("fixed-window") ? "f" : ""))
                        && key.endsWith("{wrong}:p"));
        assertThat(refusal(two, "wrong").retryAfter()).isGreaterThan(Duration.ofDays(3649));

        one.limiter().reset("login", "wrong");
        Tests.until(() -> Tests.passes(() -> two.bean(Logins.class).login("wrong", () -> true)));
        assertThat(reaching(20, "wrong", true, one, two))
                .as("a reset forgets the failures")
                .isEqualTo(20);
    }

    @ParameterizedTest
    @ValueSource(strings = {"redis", "memory", "outage"})
    void eightRightPasswordsAllPassAndEarnNoPenalty(String store) {
        App.Builder builder = store.equals("outage")
                ? guarded().redis(RedisProcess.freePort())
                : guarded().set("limiter.store=" + store);
        try (App app = builder.start()) {
            assertThat(reaching(8, "ann", true, app)).isEqualTo(8);
            assertThat(reaching(8, "ann", false, app)).isEqualTo(5);
            assertThat(refusal(app, "ann").retryAfter()).isGreaterThan(Duration.ofMinutes(29));
        }
    }

    @ParameterizedTest
    @CsvSource({"'', 2000", "300ms, 300", "0s, 0"})
    void aWaitForCallsThatDoNotEndIsRefusedWithoutAPenalty(String maxWait, long millis) {
        try (App app = guarded().set("limiter.limits.login.max-wait=" + maxWait).start()) {
            PermitRequest request = PermitRequest.of("login", "ann");
            List<Acquisition> running = Stream.generate(() -> app.limiter().acquire(request))
                    .limit(5)
                    .toList();
            assertThat(app.bean(LimitRegistry.class).get("login").outcomeWait()).hasMillis(millis);
            long start = System.currentTimeMillis();

            assertThat(app.limiter().acquire(request).allowed()).isFalse();

            assertThat(System.currentTimeMillis() - start).isGreaterThanOrEqualTo(millis - 2);
            running.get(0).succeeded();
            running.get(0).close();
            assertThat(app.limiter().acquire(request).allowed()).isTrue();
        }
    }

    @Test
    void aPenaltyThatOutlastsItsWindowRefusesAtOnce() {
        try (App app = guarded()
                .set("limiter.store=memory", "limiter.limits.login.penalty=3h")
                .start()) {
            assertThat(Tests.passes(6, () -> app.bean(Logins.class).login("ann", () -> false)))
                    .isEqualTo(5);
            app.bean(InMemoryCounters.class).advance(Duration.ofHours(2));

            CompletableFuture<Acquisition> call = app.limiter().acquireAsync(PermitRequest.of("login", "ann"));

            assertThat(call)
                    .isCompletedWithValueMatching(
                            refused -> refused.retryAfter().toMinutes() == 59
                                    || refused.retryAfter().toMinutes() == 60);
        }
    }
}
