package io.limiter.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.OnOutage;
import io.limiter.RateLimiter;
import io.limiter.autoconfigure.LimiterAutoConfiguration;
import io.limiter.support.App;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

class SentinelTest {

    private final RedisProcess primary = RedisProcess.started();
    private final RedisProcess replica = RedisProcess.started("--replicaof", "127.0.0.1", "" + primary.port());

    @BeforeEach
    void awaitReplication() {
        Tests.until(() -> primary.ask(redis -> redis.info("replication")).contains("state=online"));
    }

    @AfterEach
    void stop() {
        primary.close();
        replica.close();
    }

    @ParameterizedTest
    @CsvSource({"lettuce, true", "jedis, true", "lettuce, false"})
    void countingFollowsAFailover(String client, boolean crash) {
        try (RedisProcess sentinel = RedisProcess.started("--sentinel")) {
            Tests.until(() -> sentinel.ask(redis -> redis.sentinelMonitor("main", "127.0.0.1", primary.port(), 1))
                    .equals("OK"));
            sentinel.ask(redis ->
                    redis.sentinelSet("main", Map.of("down-after-milliseconds", "1500", "failover-timeout", "3000")));
            Tests.until(() -> sentinel.ask(redis -> redis.sentinelReplicas("main"))
                    .get(0)
                    .get("master-link-status")
                    .equals("ok"));
            String sentinels = "127.0.0.1:" + RedisProcess.freePort() + "," + sentinel.address();
            try (App app = App.with()
                    .redis(0)
                    .set(
                            "spring.data.redis.client-type=" + client,
                            "spring.data.redis.sentinel.master=main",
                            "spring.data.redis.sentinel.nodes=" + sentinels)
                    .start()) {
                String limit = app.define("fixed-window", 5, Invariants.HOUR, more -> more.onOutage(OnOutage.DENY));
                assertThat(app.allowed(limit, "k", 3)).isEqualTo(3);
                String key = primary.ask(redis -> redis.keys("*")).iterator().next();
                Tests.until(() -> replica.ask(redis -> redis.get(key)).startsWith("3"));
                if (crash) {
                    primary.kill();
                    Invariants.assertLimitedLocally(app);
                } else {
                    sentinel.ask(redis -> redis.sentinelFailover("main"));
                }
                Tests.until(
                        () -> replica.ask(redis -> redis.info("replication")).contains("role:master"));
                Tests.until(() -> {
                    String probe = app.define("fixed-window", 1, Invariants.HOUR);
                    return app.allowed(probe, "k", 1) == 1
                            && !replica.ask(redis -> redis.keys("*" + probe + "*"))
                                    .isEmpty();
                });
                assertThat(app.allowed(limit, "k", 5)).isEqualTo(2);
                Invariants.assertRecovered(app, replica);
            }
        }
    }

    @Test
    void ofListedNodesThePrimaryIsUsed() {
        RedisStaticMasterReplicaConfiguration nodes =
                new RedisStaticMasterReplicaConfiguration("127.0.0.1", replica.port());
        nodes.addNode("127.0.0.1", primary.port());
        new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(LimiterAutoConfiguration.class))
                .withBean(Sale.class)
                .withBean(LettuceConnectionFactory.class, () -> new LettuceConnectionFactory(nodes))
                .run(context -> assertThat(context.getBean(RateLimiter.class)
                                .tryAcquire("stock", "k")
                                .remaining())
                        .isEqualTo(99));
        assertThat(primary.<Long>ask(redis -> redis.dbSize())).isOne();
    }
}
