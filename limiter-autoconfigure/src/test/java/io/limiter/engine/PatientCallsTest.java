package io.limiter.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.limiter.Acquisition;
import io.limiter.PermitRequest;
import io.limiter.RateLimiterUnavailableException;
import io.limiter.Window;
import io.limiter.support.App;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Calls that bring their own wait, as those of message listeners do. */
class PatientCallsTest {

    private static final Duration DAY = Duration.ofDays(1);

    private static App app;

    @BeforeAll
    static void start() {
        app = App.with().set("limiter.max-waiters=2").start();
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    private static CompletableFuture<Acquisition> patiently(App on, String limit) {
        return on.limiter().acquireAsync(PermitRequest.of(limit, "k").withMaxWait(Window.LONGEST));
    }

    private static boolean allowed(CompletableFuture<Acquisition> call) {
        return call.orTimeout(40, TimeUnit.SECONDS).join().allowed();
    }

    @Test
    void allPassEvenWithNoPlaceAmongTheWaitersAndEarnNoPenalty() {
        String limit = app.define("fixed-window", 3, Duration.ofMillis(100), more -> more.penalty(DAY));

        assertThat(Tests.race(12, _ -> patiently(app, limit))).allMatch(PatientCallsTest::allowed);
    }

    @Test
    void aLongWaitEndsWhenTheLimitIsRaised() {
        String limit = app.define("fixed-window", 1, DAY);
        app.allowed(limit, "k", 2);
        CompletableFuture<Acquisition> call = patiently(app, limit);
        assertThat(call).isNotDone();

        app.limiter().define(app.limiter().limit(limit).toBuilder().max(2).build());

        assertThat(allowed(call)).isTrue();
    }

    @Test
    void theLimitsOwnWaitAShortPatienceAndAnImpossibleCostAreRefused() {
        String own = app.define("fixed-window", 1, DAY, more -> more.maxWait(Duration.ofSeconds(1)));
        String plain = app.define("fixed-window", 1, DAY);
        app.allowed(own, "k", 1);
        app.allowed(plain, "k", 1);

        assertThat(List.of(
                        patiently(app, own),
                        patiently(app, app.define("token-bucket", 0, DAY)),
                        app.limiter().acquireAsync(PermitRequest.of(plain, "k").withMaxWait(Duration.ofHours(1)))))
                .noneMatch(PatientCallsTest::allowed);
    }

    @Test
    void anInterruptEndsTheWait() {
        String limit = app.define("fixed-window", 1, DAY);
        app.allowed(limit, "k", 1);

        Thread.currentThread().interrupt();
        Acquisition call = app.limiter().acquire(PermitRequest.of(limit, "k").withMaxWait(Window.LONGEST));

        assertThat(Thread.interrupted()).isTrue();
        assertThat(call.allowed()).isFalse();
    }

    @Test
    void itWaitsThroughAnOutageThatDeniesButNotThroughShutdown() {
        try (RedisProcess redis = RedisProcess.started()) {
            CompletableFuture<Acquisition> last;
            try (App on =
                    App.with().redis(redis.port()).set("limiter.on-outage=deny").start()) {
                String limit = on.define("fixed-window", 1, DAY);
                redis.kill();
                CompletableFuture<Acquisition> call = patiently(on, limit);
                assertThatThrownBy(() -> on.allowed(limit, "k", 1)).isInstanceOf(RateLimiterUnavailableException.class);
                redis.start();
                assertThat(allowed(call)).isTrue();

                on.allowed(limit, "k", 1);
                last = patiently(on, limit);
            }
            assertThat(allowed(last)).isFalse();
        }
    }
}
