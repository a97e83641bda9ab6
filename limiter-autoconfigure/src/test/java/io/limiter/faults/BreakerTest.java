package io.limiter.faults;

import static io.limiter.faults.Invariants.HOUR;
import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Decision;
import io.limiter.OnOutage;
import io.limiter.faults.Calls.End;
import io.limiter.support.App;
import io.limiter.support.AtomicStrategies;
import io.limiter.support.BothClients;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.args.ClientPauseMode;

/** Redis answers, but not in the way that counting needs. */
@ExtendWith(OutputCaptureExtension.class)
class BreakerTest {

    private final RedisProcess redis = RedisProcess.started();

    @AfterEach
    void stop() {
        redis.close();
    }

    private App start(String client) {
        return App.with()
                .redis(redis.port())
                .set("spring.data.redis.client-type=" + client)
                .start();
    }

    @ParameterizedTest
    @CsvSource({"maxmemory, OOM", "min-replicas-to-write, NOREPLICAS"})
    void aBurstThatRedisRefusesToWriteIsLeftToTheOutagePolicy(String setting, String error) {
        try (App app = start("lettuce")) {
            String limit = app.define("fixed-window", 100, HOUR);
            redis.ask(admin -> admin.configSet(setting, "1"));
            assertThat(Calls.burst(app, limit, 2000).ends())
                    .isEqualTo(Map.of(End.ADMITTED_WITHOUT_REDIS, 100L, End.REFUSED_WITHOUT_REDIS, 1900L));
            Tests.until(() -> app.faults().toString().contains(error));
            redis.ask(admin -> admin.configSet(setting, "0"));
            Invariants.assertRecovered(app, redis);
        }
    }

    @AtomicStrategies
    void aFullRedisGetsNoNewKeyAndKeepsARefundForLater(String strategy) {
        try (App app = start("lettuce")) {
            String limit = app.define(strategy, 5, Duration.ofDays(3000), more -> more.onOutage(OnOutage.ALLOW));
            Decision grant = app.limiter().tryAcquire(limit, "k");
            redis.ask(admin -> admin.configSet("maxmemory", "1"));
            // The refund deletes its key, which a full Redis allows. That must not let the others through.
            app.limiter().refundAsync(grant);
            Calls calls = new Calls();
            IntStream.range(0, 500).forEach(key -> calls.add(app, limit, key, 1));
            assertThat(calls.ends()).containsOnlyKeys(End.ADMITTED_WITHOUT_REDIS);
            assertThat(redis.<Set<String>>ask(admin -> admin.keys("*" + limit + "*")))
                    .hasSize(1);
            redis.ask(admin -> admin.configSet("maxmemory", "0"));
            Tests.until(() -> app.limiter().peek(limit, "k").remaining() == 5);
        }
    }

    @Test
    void aFullRedisGetsNoNewLog() {
        try (App app = start("lettuce")) {
            String limit = app.define("sliding-log", 5, HOUR);
            redis.ask(admin -> admin.configSet("maxmemory", "1"));
            assertThat(app.limiter().tryAcquire(limit, "k").outcome()).isEqualTo(Decision.Outcome.OUTAGE);
            assertThat(redis.<Set<String>>ask(admin -> admin.keys("*" + limit + "*")))
                    .isEmpty();
        }
    }

    @BothClients
    void pausedWritesCostOneWaitAndOneLineEachWay(String client, CapturedOutput output) {
        try (App app = start(client)) {
            String limit = app.define("fixed-window", 1_000_000, HOUR, more -> more.onOutage(OnOutage.ALLOW));
            long received = statistic("total_connections_received");
            redis.ask(admin -> admin.clientPause(60_000, ClientPauseMode.WRITE));
            assertThat(app.limiter().tryAcquire(limit, "k").outcome()).isEqualTo(Decision.Outcome.OUTAGE);
            Tests.until(() -> !app.faults().isEmpty());
            try (Jedis admin = new Jedis("127.0.0.1", redis.port())) {
                // Several new connections are tried meanwhile, and each would get an answer to PING.
                while (statistic(admin, "total_connections_received") < received + 7) {
                    Tests.untilClock(System.currentTimeMillis() + 10);
                    assertThat(app.limiter().tryAcquireAsync(limit, "k")).isCompleted();
                }
                admin.clientUnpause();
            }
            Invariants.assertRecovered(app, redis);
            assertThat(output.getAll()).containsOnlyOnce("is unavailable").containsOnlyOnce("is over");
        }
    }

    @BothClients
    void aConnectionThatAnswersAgainIsUsedWhenRedisTakesNoNewOne(String client) {
        try (App app = start(client);
                Jedis admin = new Jedis("127.0.0.1", redis.port())) {
            String limit = app.define("fixed-window", 1_000_000, HOUR);
            admin.configSet("maxclients", "2");
            redis.freeze();
            app.limiter().tryAcquire(limit, "k");
            Tests.until(() -> !app.faults().isEmpty());
            redis.thaw();
            Invariants.awaitCounting(app);
        }
    }

    @Test
    void aCallThatHasTimedOutIsNeverSent() {
        try (App app =
                App.with().redis(redis.port()).set("limiter.on-outage=allow").start()) {
            String filler = app.define("sliding-log", 1, HOUR);
            redis.freeze();
            Calls calls = new Calls();
            IntStream.range(0, 1000).forEach(key -> calls.add(app, filler, key, 1));
            // Those have filled the pipeline, so these can only wait.
            IntStream.range(0, 1000).forEach(key -> calls.add(app, filler, -1 - key, 1));
            calls.ends();
            redis.thaw();
            Invariants.awaitCounting(app);
            assertThat(redis.<Set<String>>ask(admin -> admin.keys("*" + filler + "*")))
                    .isNotEmpty()
                    .noneMatch(key -> key.contains("{-"));
        }
    }

    private long statistic(String name) {
        return redis.ask(admin -> statistic(admin, name));
    }

    private static long statistic(Jedis admin, String name) {
        return Long.parseLong(admin.info("stats").replaceFirst("(?s).*" + name + ":(\\d+).*", "$1"));
    }
}
