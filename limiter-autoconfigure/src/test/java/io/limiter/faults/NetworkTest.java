package io.limiter.faults;

import static io.limiter.faults.Invariants.HOUR;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.limiter.Decision;
import io.limiter.OnOutage;
import io.limiter.faults.Calls.End;
import io.limiter.relay.LatencyRelay;
import io.limiter.support.App;
import io.limiter.support.BothClients;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/** Redis is well, but a network away. */
@ExtendWith(OutputCaptureExtension.class)
class NetworkTest {

    private final RedisProcess redis = RedisProcess.started();
    private final LatencyRelay relay = Tests.get(() -> new LatencyRelay(redis.port(), Duration.ofMillis(20)));

    @AfterEach
    void stop() throws IOException {
        relay.close();
        redis.close();
    }

    private App.Builder application() {
        return App.with(SimpleMeterRegistry.class).redis(relay.port());
    }

    private int keysOf(String limit) {
        return redis.ask(admin -> admin.keys("*:" + limit + ":*")).size();
    }

    @BothClients
    void aCallDoesNotWaitForTheBatchesAheadOfIt(String client) {
        try (App app = application()
                .set("limiter.timeout=5m", "spring.data.redis.client-type=" + client)
                .start()) {
            String limit = app.define("fixed-window", 1, HOUR);
            relay.delay(Duration.ofMinutes(2));
            List<CompletableFuture<Decision>> calls = new ArrayList<>();
            while (calls.size() < 30) {
                calls.add(app.limiter().tryAcquireAsync(limit, calls.size()));
                Tests.until(() -> keysOf(limit) == calls.size());
            }
            assertThat(calls).noneMatch(CompletableFuture::isDone);
        }
    }

    @ParameterizedTest
    @CsvSource({"300, fixed-window", "400, fixed-window", "400, ttl-repair"})
    void aRoundTripThatFitsTheTimeoutCountsExactly(int millis, String strategy, CapturedOutput output) {
        relay.delay(Duration.ofMillis(millis));
        try (App one = application().start();
                App two = one.twin();
                App three = one.twin("spring.data.redis.client-type=jedis")) {
            List<App> apps = List.of(one, two, three);
            String limit = one.define(strategy, 50, HOUR);
            apps.forEach(app -> app.limiter().define(one.limiter().limit(limit)));
            List<Map<End, Long>> ends =
                    Tests.race(3, i -> Calls.steady(apps.get(i), limit, 1500).ends());
            assertThat(ends.stream()
                            .mapToLong(end -> end.getOrDefault(End.ADMITTED, 0L))
                            .sum())
                    .isEqualTo(50);
            assertThat(ends).noneMatch(end -> end.containsKey(End.ADMITTED_WITHOUT_REDIS));
            assertThat(output.getAll()).doesNotContain("unavailable");
        }
    }

    @Test
    void aRoundTripLongerThanTheTimeoutIsOneOutage(CapturedOutput output) {
        try (App app = application().start()) {
            String limit = app.define("fixed-window", 1_000_000, HOUR);
            relay.delay(Duration.ofMillis(800));
            assertThat(Calls.steady(app, limit, 3000).ends()).containsOnlyKeys(End.ADMITTED_WITHOUT_REDIS);
            assertThat(app.faults()).singleElement().asString().contains("no reply within 500 ms");
            relay.delay(Duration.ofMillis(20));
            Invariants.assertRecovered(app, redis);
            assertThat(output.getAll()).containsOnlyOnce("is unavailable").containsOnlyOnce("is over");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {3000, 60_000})
    void overloadEndsWithItsBurst(int burst) {
        try (App app = application().start()) {
            String limit = app.define("sliding-log", 1_000_000, HOUR);
            String other = app.define("fixed-window", 1_000_000, HOUR);
            Calls.steady(app, limit, 1000);
            Calls flood = new Calls();
            IntStream.range(0, burst).forEach(key -> flood.add(app, limit, key, 1));
            Calls.steady(app, limit, 1000);
            assertThat(Calls.steady(app, limit, 500).add(app, other, "k", 10).ends())
                    .containsOnlyKeys(End.ADMITTED);
            assertThat(flood.count(End.ADMITTED_WITHOUT_REDIS)).isZero();
        }
    }

    @Test
    void aRushIsChargedForExactlyWhatItWasSold() {
        try (App app = application().start()) {
            String limit =
                    app.define("token-bucket", 50_000, Duration.ofDays(3000), more -> more.onOutage(OnOutage.DENY));
            Calls calls = new Calls();
            long start = System.currentTimeMillis();
            for (int tenth = 0; tenth < 10; tenth++) {
                Tests.untilClock(start + tenth * 400);
                calls.add(app, limit, "k", 30_000);
            }
            long admitted = calls.count(End.ADMITTED);
            assertThat(admitted).isBetween(1L, 50_000L);
            Tests.until(() -> app.limiter().peek(limit, "k").remaining() == 50_000 - admitted);
        }
    }

    @Test
    void aFloodIsShedInPlainSightAndLeavesOtherLimitsTheirShare(CapturedOutput output) {
        relay.delay(Duration.ofMillis(100));
        try (App app = application().start()) {
            String flooded = app.define("sliding-log", 1_000_000, HOUR);
            String quiet = app.define("fixed-window", 1000, HOUR);
            Calls flood = new Calls();
            Calls others = new Calls();
            for (int key = 0; key < 150_000; key++) {
                flood.add(app, flooded, key, 1);
                others.add(app, quiet, "k", key % 3000 == 0 ? 1 : 0);
            }
            assertThat(others.ends()).isEqualTo(Map.of(End.ADMITTED, 50L));
            assertThat(flood.ends()).containsOnlyKeys(End.ADMITTED, End.TURNED_AWAY);
            Tests.until(() -> app.faults().toString().contains(flooded));
            assertThat(app.bean(MeterRegistry.class)
                            .get("limiter.redis.shed")
                            .tag("limit", flooded)
                            .counter()
                            .count())
                    .isCloseTo(flood.count(End.TURNED_AWAY), withinPercentage(5));
            Tests.until(() -> app.faults().isEmpty());
            assertThat(output.getAll())
                    .containsOnlyOnce("Limit '" + flooded + "' has more calls")
                    .containsOnlyOnce("no longer shed");
            Tests.until(() -> keysOf(flooded) == flood.count(End.ADMITTED));
        }
    }

    @BothClients
    void callsThatACutConnectionLeavesUndecidedAreReported(String client, CapturedOutput output) throws IOException {
        try (App app = application()
                .set("limiter.timeout=5m", "spring.data.redis.client-type=" + client)
                .start()) {
            String limit = app.define("fixed-window", 5, HOUR);
            relay.delay(Duration.ofMinutes(2));
            Calls call = Calls.burst(app, limit, 1);
            Tests.until(() -> keysOf(limit) == 1);
            relay.delay(Duration.ZERO);
            relay.cut();
            assertThat(call.ends()).containsOnlyKeys(End.ADMITTED_WITHOUT_REDIS);
            Tests.until(() -> app.faults().toString().contains("lost its connection"));
            Invariants.assertRecovered(app, redis);
            assertThat(output.getAll()).containsOnlyOnce("lost its connection");
        }
    }
}
