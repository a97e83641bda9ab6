package io.limiter.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Decision;
import io.limiter.support.AllStrategies;
import io.limiter.support.App;
import io.limiter.support.RedisProcess;
import io.limiter.support.SharedRedis;
import io.limiter.support.Tests;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A provider's request to pause. */
class PauseTest {

    private static final Duration DAY = Duration.ofDays(1);

    private static App app;
    private static App twin;
    private static App memory;

    @BeforeAll
    static void start() {
        app = App.with().set("limiter.refusal-cache.ttl=0s").start();
        twin = app.twin();
        memory = App.with().set("limiter.store=memory").start();
    }

    @AfterAll
    static void stop() {
        List.of(app, twin, memory).forEach(App::close);
    }

    private static String outbound(App on, String strategy) {
        return on.define(strategy, 100_000, DAY, more -> more.outbound(true));
    }

    private static void pause(App on, Decision call, Duration duration) {
        on.bean(Enforcer.class).pause((Permit) call, duration).join();
    }

    @AllStrategies
    void itRefusesThatKeyOnEveryInstanceForAnHourAtMostUntilAReset(String strategy) {
        String limit = outbound(app, strategy);
        twin.limiter().define(app.limiter().limit(limit));
        memory.limiter().define(app.limiter().limit(limit));
        Map.of(app, twin, memory, memory).forEach((told, other) -> {
            Decision call = told.limiter().tryAcquire(limit, "k");

            pause(told, call, Duration.ofSeconds(Long.MAX_VALUE));
            pause(told, call, Duration.ofSeconds(5));

            Decision refusal = other.limiter().tryAcquire(limit, "k");
            assertThat(refusal.allowed()).isFalse();
            assertThat(refusal.retryAfter()).isBetween(Duration.ofMinutes(58), Duration.ofHours(1));
            assertThat(other.allowed(limit, "another", 1)).isOne();
            Tests.until(() -> app.keys(limit).stream().allMatch(key -> SharedRedis.ask(redis -> redis.pttl(key)) > 0));

            other.limiter().reset(limit, "k");
            assertThat(told.allowed(limit, "k", 1)).isOne();
        });
    }

    @AllStrategies
    void aCallThatMayWaitPassesWhenItEnds(String strategy) {
        String limit =
                app.define(strategy, 100, DAY, more -> more.outbound(true).maxWait(Duration.ofSeconds(30)));
        long before = SharedRedis.now();
        pause(app, app.limiter().tryAcquire(limit, "k"), Duration.ofMillis(150));

        assertThat(app.allowed(limit, "k", 1)).isOne();
        assertThat(SharedRedis.now() - before).isGreaterThanOrEqualTo(149);
    }

    @Test
    void anExhaustedOutboundLimitStartsNoPenaltyAndAnInboundOneIsNotPaused() {
        String outbound = app.define("fixed-window", 1, DAY, more -> more.outbound(true));
        String inbound = app.define("fixed-window", 2, DAY);

        pause(app, app.limiter().tryAcquire(inbound, "k"), DAY);

        assertThat(app.allowed(outbound, "k", 3)).isOne();
        assertThat(app.keys(outbound)).hasSize(1);
        assertThat(app.allowed(inbound, "k", 3)).isOne();
    }

    @Test
    void itHoldsThroughAnOutageOnTheInstanceThatWasTold() {
        try (RedisProcess redis = RedisProcess.started();
                App on = App.with().redis(redis.port()).start()) {
            String limit = outbound(on, "fixed-window");
            redis.kill();

            pause(on, on.limiter().tryAcquire(limit, "k"), DAY);

            assertThat(on.allowed(limit, "k", 1)).isZero();
            assertThat(on.allowed(limit, "another", 1)).isOne();
        }
    }
}
