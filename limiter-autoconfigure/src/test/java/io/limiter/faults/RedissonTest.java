package io.limiter.faults;

import static io.limiter.faults.Invariants.HOUR;
import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Decision;
import io.limiter.OnOutage;
import io.limiter.faults.Calls.End;
import io.limiter.relay.LatencyRelay;
import io.limiter.support.App;
import io.limiter.support.FaultProxy;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.redisson.config.Config;
import org.redisson.config.Credentials;
import org.redisson.config.ReadMode;
import org.redisson.spring.data.connection.RedissonConnectionFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import redis.clients.jedis.Jedis;

/** The application's connection factory is Redisson's. */
class RedissonTest {

    static class WithRedisson {

        @Bean
        RedissonConnectionFactory redisConnectionFactory(Environment environment) {
            Config config = new Config();
            String address = "redis://" + environment.getProperty("address");
            switch (environment.getProperty("mode", "single")) {
                case "cluster" -> config.useClusterServers().addNodeAddress(address);
                case "sentinel" ->
                    config.useSentinelServers()
                            .setMasterName("main")
                            .setCheckSentinelsList(false)
                            .setReadMode(ReadMode.MASTER)
                            .addSentinelAddress(address);
                case "login" ->
                    config.useSingleServer()
                            .setAddress(address)
                            .setDatabase(4)
                            .setCredentialsResolver(
                                    _ -> CompletableFuture.completedFuture(new Credentials("app", "token")));
                default -> config.useSingleServer().setAddress(address).setConnectionMinimumIdleSize(1);
            }
            return new RedissonConnectionFactory(config);
        }
    }

    private static App start(String mode, String address) {
        return App.with(WithRedisson.class, Sale.class)
                .redis(0)
                .set("mode=" + mode, "address=" + address)
                .start();
    }

    @Test
    void itLogsInAsRedissonDoes() {
        try (RedisProcess redis = RedisProcess.started();
                Jedis admin = new Jedis("127.0.0.1", redis.port())) {
            admin.aclSetUser("app", "on", ">token", "~*", "&*", "+@all");
            admin.aclSetUser("default", "off");
            try (App app = start("login", redis.address())) {
                Sale.assertSellsOutExactly(app);
                assertThat(admin.info("keyspace")).contains("db4:").doesNotContain("db0:");
            }
        }
    }

    @Test
    void faultsAreHandledAsWithAnyClient() throws IOException {
        try (RedisProcess redis = RedisProcess.started();
                FaultProxy proxy = new FaultProxy(redis.port());
                App app = start("single", "127.0.0.1:" + proxy.port())) {
            String limit = app.define("fixed-window", 10, HOUR, more -> more.onOutage(OnOutage.ALLOW));
            assertThat(app.allowed(app.define("ttl-repair", 2, HOUR), "k", 5)).isEqualTo(2);
            app.limiter().tryAcquire(limit, "k");
            redis.ask(admin -> admin.scriptFlush());
            assertThat(app.limiter().tryAcquire(limit, "k").remaining()).isEqualTo(8);

            proxy.at("EVALSHA", FaultProxy.Fault.CUT_AFTER);
            assertThat(app.limiter().tryAcquire(limit, "k").outcome()).isEqualTo(Decision.Outcome.OUTAGE);
            Invariants.awaitCounting(app);
            assertThat(app.limiter().peek(limit, "k").remaining())
                    .as("sent once")
                    .isEqualTo(7);

            redis.ask(admin -> admin.configSet("maxmemory", "1"));
            Invariants.assertLimitedLocally(app);
            Tests.until(() -> app.faults().toString().contains("unavailable: OOM"));
            redis.ask(admin -> admin.configSet("maxmemory", "0"));
            Invariants.awaitCounting(app);

            redis.freeze();
            Invariants.assertLimitedLocally(app);
            redis.thaw();
            Invariants.assertRecovered(app, redis);
        }
    }

    @Test
    void batchesArePipelined() throws IOException {
        try (RedisProcess redis = RedisProcess.started();
                LatencyRelay relay = new LatencyRelay(redis.port(), Duration.ZERO);
                App app = start("single", "127.0.0.1:" + relay.port())) {
            String limit = app.define("fixed-window", 1000, HOUR);
            relay.delay(Duration.ofMillis(300));
            assertThat(Calls.steady(app, limit, 1000).ends()).containsOnlyKeys(End.ADMITTED);
            relay.delay(Duration.ZERO);
        }
    }

    @Test
    void aClusterIsFollowedWhenASlotMoves() {
        try (Cluster cluster = new Cluster();
                App app = start("cluster", cluster.shards.get(0).address())) {
            String limit = app.define("fixed-window", 10, HOUR, more -> more.onOutage(OnOutage.DENY));
            String key = Cluster.keysOn(0).findFirst().orElseThrow();
            Runnable call = () -> app.limiter().tryAcquire(limit, key);
            call.run();
            cluster.move(Cluster.slot(key), cluster.shards.get(0), cluster.shards.get(1), call);
            assertThat(app.limiter().peek(limit, key).remaining()).isEqualTo(6);
            Invariants.assertRecovered(app, cluster.shards.toArray(RedisProcess[]::new));
        }
    }

    @Test
    void aSentinelIsAsked() {
        try (RedisProcess primary = RedisProcess.started();
                RedisProcess sentinel = RedisProcess.started("--sentinel")) {
            Tests.until(() -> sentinel.ask(redis -> redis.sentinelMonitor("main", "127.0.0.1", primary.port(), 1))
                    .equals("OK"));
            try (App app = start("sentinel", sentinel.address())) {
                Invariants.assertRecovered(app, primary);
            }
        }
    }
}
