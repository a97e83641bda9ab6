package io.limiter.faults;

import io.limiter.support.App;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.data.redis.connection.ClusterSlotHashUtil;

/** Three Redis Cluster shards on loopback. */
final class Cluster implements AutoCloseable {

    private static final int SLOTS = 16_384;

    final List<RedisProcess> shards = Stream.generate(Cluster::node).limit(3).toList();
    private final List<RedisProcess> all = new ArrayList<>(shards);

    Cluster() {
        for (int i = 0; i < 3; i++) {
            int shard = i;
            shards.get(i)
                    .ask(redis -> redis.clusterAddSlots(IntStream.range(0, SLOTS)
                            .filter(slot -> slot * 3 / SLOTS == shard)
                            .toArray()));
            shards.get(i).ask(redis -> redis.clusterSetConfigEpoch(shard + 1));
        }
        meet();
    }

    private static RedisProcess node() {
        return RedisProcess.started(
                "--cluster-enabled", "yes", "--cluster-node-timeout", "2000", "--cluster-require-full-coverage", "no");
    }

    private void meet() {
        all.forEach(node -> all.forEach(other -> node.ask(redis -> redis.clusterMeet("127.0.0.1", other.port()))));
        Tests.until(() -> all.stream()
                .map(node -> node.ask(redis -> redis.clusterInfo() + redis.clusterNodes()))
                .allMatch(info -> info.contains("cluster_state:ok")
                        && info.contains("slots_ok:" + SLOTS)
                        && info.contains("known_nodes:" + all.size())
                        && !info.contains("handshake")));
    }

    App.Builder application(String client) {
        return App.with(Sale.class)
                .redis(0)
                .set(
                        "spring.data.redis.client-type=" + client,
                        "spring.data.redis.cluster.nodes=" + shards.get(0).address());
    }

    static int slot(String key) {
        return ClusterSlotHashUtil.calculateSlot(key);
    }

    /** Keys that start out on this shard. */
    static Stream<String> keysOn(int shard) {
        return Stream.iterate(0, i -> i + 1).map(i -> "k" + i).filter(key -> slot(key) * 3 / SLOTS == shard);
    }

    RedisProcess addReplicaOf(RedisProcess primary) {
        RedisProcess replica = node();
        all.add(replica);
        meet();
        replica.ask(redis -> redis.clusterReplicate(id(primary)));
        Tests.until(() -> primary.ask(redis -> redis.info("replication")).contains("state=online")
                && all.stream()
                        .allMatch(
                                node -> node.ask(redis -> redis.clusterNodes()).contains("slave")));
        return replica;
    }

    /** Moves a slot as redis-cli does, and runs {@code between} after each step. */
    void move(int slot, RedisProcess from, RedisProcess to, Runnable between) {
        to.ask(redis -> redis.clusterSetSlotImporting(slot, id(from)));
        from.ask(redis -> redis.clusterSetSlotMigrating(slot, id(to)));
        between.run();
        for (String key : from.ask(redis -> redis.clusterGetKeysInSlot(slot, 1000))) {
            from.ask(redis -> redis.migrate("127.0.0.1", to.port(), key, 0, 5000));
            between.run();
        }
        Stream.concat(Stream.of(to, from), shards.stream())
                .distinct()
                .forEach(node -> node.ask(redis -> redis.clusterSetSlotNode(slot, id(to))));
        between.run();
    }

    private static String id(RedisProcess node) {
        return node.ask(redis -> redis.clusterMyId());
    }

    @Override
    public void close() {
        all.forEach(RedisProcess::close);
    }
}
