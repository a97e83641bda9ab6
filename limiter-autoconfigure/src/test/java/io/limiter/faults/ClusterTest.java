package io.limiter.faults;

import static io.limiter.faults.Invariants.HOUR;
import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Decision;
import io.limiter.redis.RedisStore;
import io.limiter.support.App;
import io.limiter.support.BothClients;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ClusterTest {

    private final Cluster cluster = new Cluster();
    private final RedisProcess[] shards = cluster.shards.toArray(RedisProcess[]::new);

    @AfterEach
    void stop() {
        cluster.close();
    }

    @Test
    void keysSpreadOverShardsAndASaleEndsAtExactlyItsStock() {
        try (App one = cluster.application("lettuce").set("limiter.timeout=20s").start();
                App two = one.twin("spring.data.redis.client-type=jedis")) {
            for (String strategy : Stream.concat(RedisStore.ATOMIC.stream(), RedisStore.PLAIN.stream())
                    .toList()) {
                boolean plain = RedisStore.PLAIN.contains(strategy);
                String limit = one.define(
                        strategy, 2, Duration.ofDays(3000), more -> more.penalty(plain ? Duration.ZERO : HOUR));
                two.limiter().define(one.limiter().limit(limit));
                List<String> keys = List.of("{a}", "{a}b", "}{", "{}", "a", "b", "c", "d", "e", "f");
                assertThat(Tests.count(
                                200,
                                i -> (i < 100 ? one : two)
                                        .limiter()
                                        .tryAcquire(limit, keys.get(i % 10))
                                        .allowed()))
                        .isEqualTo(20);
                one.limiter().reset(limit, "}{");
                assertThat(one.allowed(limit, "}{", 3)).isEqualTo(2);
            }
            assertThat(cluster.shards).allMatch(shard -> shard.ask(redis -> redis.dbSize()) > 0);
            Sale.assertSellsOutExactly(one, two);
            Invariants.assertRecovered(one, shards);
        }
    }

    @BothClients
    void aDeadShardAffectsOnlyItsOwnKeysUntilItsReplicaTakesOver(String client) {
        RedisProcess replica = cluster.addReplicaOf(shards[0]);
        try (App app = cluster.application(client).start()) {
            String limit = app.define("fixed-window", 5, HOUR);
            String lost = Cluster.keysOn(0).findFirst().orElseThrow();
            assertThat(app.allowed(limit, lost, 3)).isEqualTo(3);
            Tests.until(() -> replica.ask(redis -> redis.readonly() + redis.get(redis.randomKey()))
                    .startsWith("OK3"));
            shards[0].freeze();
            assertThat(Cluster.keysOn(0)
                            .skip(1)
                            .limit(3)
                            .map(key -> app.limiter().tryAcquire(limit, key).outcome()))
                    .containsOnly(Decision.Outcome.OUTAGE);
            assertThat(Stream.of(1, 2)
                            .flatMap(shard -> Cluster.keysOn(shard).limit(20).toList().stream())
                            .map(key -> app.limiter().tryAcquire(limit, key).outcome()))
                    .containsOnly(Decision.Outcome.ALLOWED);
            Invariants.assertRecovered(app, replica, shards[1], shards[2]);
            assertThat(app.allowed(limit, lost, 5)).isEqualTo(2);
        }
    }

    @BothClients
    void oneNodeGivenAsHostAndPortIsTreatedAsTheClusterThatItIs(String client) {
        RedisProcess replica = cluster.addReplicaOf(shards[1]);
        try (App app = App.with(Sale.class)
                .redis(shards[0].port())
                .set("spring.data.redis.client-type=" + client)
                .start()) {
            Invariants.assertRecovered(app, shards);
            shards[1].kill();
            Tests.until(() -> app.faults().toString().contains(shards[1].address()));
            Invariants.assertRecovered(app, shards[0], replica, shards[2]);
            assertThat(replica.<Long>ask(redis -> redis.dbSize())).isPositive();
        }
    }

    @Test
    void aClusterThatHidesItsNodesIsCountedExactlyAndReported() {
        cluster.shards.forEach(
                shard -> shard.ask(redis -> redis.aclSetUser("app", "on", ">pw", "~*", "+@all", "-cluster")));
        try (App app = App.with()
                .redis(shards[0].port())
                .set("spring.data.redis.username=app", "spring.data.redis.password=pw", "limiter.timeout=20s")
                .start()) {
            String limit = app.define("fixed-window", 2, HOUR);
            assertThat(Tests.count(
                            300, i -> app.limiter().tryAcquire(limit, i % 30).allowed()))
                    .isEqualTo(60);
            Tests.until(() -> app.faults().toString().contains("does not list its nodes"));
        }
    }

    @BothClients
    void reshardingUnderLoadLosesAndDoublesNothing(String client) {
        try (App app = cluster.application(client).set("limiter.timeout=20s").start()) {
            long max = 1_000_000_000;
            List<String> limits = Stream.of("fixed-window", "sliding-log", "ttl-repair")
                    .map(strategy -> app.define(strategy, max, HOUR))
                    .toList();
            List<String> keys = Cluster.keysOn(0).limit(4).toList();
            AtomicLong granted = new AtomicLong();
            AtomicBoolean moving = new AtomicBoolean(true);
            CompletableFuture<List<Integer>> load = CompletableFuture.supplyAsync(() -> Tests.race(12, i -> {
                while (moving.get()) {
                    assertThat(app.limiter()
                                    .tryAcquire(limits.get(i % 3), keys.get(i % 4))
                                    .outcome())
                            .isEqualTo(Decision.Outcome.ALLOWED);
                    granted.incrementAndGet();
                }
                return i;
            }));
            Runnable someCalls = () -> {
                long before = granted.get();
                Tests.until(() -> granted.get() > before + 100 || load.isDone());
            };
            someCalls.run();
            keys.forEach(key -> cluster.move(Cluster.slot(key), shards[0], shards[1], someCalls));
            moving.set(false);
            load.join();
            assertThat(limits.stream()
                            .flatMap(limit -> keys.stream()
                                    .map(key ->
                                            max - app.limiter().peek(limit, key).remaining()))
                            .reduce(0L, Long::sum))
                    .isEqualTo(granted.get());
            assertThat(shards[0].<Long>ask(redis -> redis.dbSize())).isZero();
            Invariants.assertRecovered(app, shards);
        }
    }
}
