package io.limiter.redis.client;

import static java.util.Objects.requireNonNull;

import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisNode;
import org.springframework.data.redis.connection.RedisSocketConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;

/**
 * What the client's settings point at.
 *
 * @param seeds the one node, or the nodes that know where the data is
 * @param master the name that the sentinels know the primary by; else empty
 */
record Topology(Kind kind, List<Endpoint> seeds, String master) {

    static final int SLOTS = 16384;

    enum Kind {
        /** One address. It may turn out to be a proxy, or a node of a Cluster. */
        SINGLE,
        /** A list of nodes, of which one is the primary. */
        REPLICATED,
        SENTINEL,
        CLUSTER
    }

    /** A node that takes writes for a range of slots. */
    record Range(int first, int last, Endpoint primary) {}

    static Topology of(RedisConfiguration configuration) {
        if (configuration instanceof RedisConfiguration.ClusterConfiguration cluster) {
            return new Topology(Kind.CLUSTER, endpoints(cluster.getClusterNodes(), false), "");
        }
        if (configuration instanceof RedisConfiguration.SentinelConfiguration sentinel) {
            String master = requireNonNull(requireNonNull(sentinel.getMaster()).getName());
            return new Topology(Kind.SENTINEL, endpoints(sentinel.getSentinels(), true), master);
        }
        if (configuration instanceof RedisStaticMasterReplicaConfiguration listed) {
            return new Topology(
                    Kind.REPLICATED,
                    listed.getNodes().stream().map(Topology::endpoint).toList(),
                    "");
        }
        Endpoint only = configuration instanceof RedisSocketConfiguration socket
                ? Endpoint.data(socket.getSocket(), 0)
                : endpoint((RedisStandaloneConfiguration) configuration);
        return new Topology(Kind.SINGLE, List.of(only), "");
    }

    Topology asCluster() {
        return new Topology(Kind.CLUSTER, seeds, "");
    }

    /** What to ask a node in order to find the primaries. */
    Command question() {
        return switch (kind) {
            case SENTINEL -> Command.of("SENTINEL", "get-master-addr-by-name", master);
            case CLUSTER -> Command.of("CLUSTER", "SLOTS");
            case SINGLE, REPLICATED -> Command.of("ROLE");
        };
    }

    /** Reads a node's answer to the {@link #question}. Empty if it knows of no primary. */
    List<Range> primaries(Endpoint asked, @Nullable Object answer) {
        if (!(answer instanceof List<?> parts) || parts.isEmpty()) {
            return List.of();
        }
        return switch (kind) {
            case CLUSTER ->
                parts.stream().map(part -> range(asked, (List<?>) part)).toList();
            case SENTINEL -> everySlot(hostAndPort(asked, parts));
            case SINGLE, REPLICATED -> Command.text(parts.getFirst()).equals("master") ? everySlot(asked) : List.of();
        };
    }

    private static List<Range> everySlot(Endpoint primary) {
        return List.of(new Range(0, SLOTS - 1, primary));
    }

    private static Range range(Endpoint asked, List<?> parts) {
        return new Range(
                ((Long) parts.get(0)).intValue(), ((Long) parts.get(1)).intValue(), hostAndPort(asked, (List<?>)
                        parts.get(2)));
    }

    private static Endpoint hostAndPort(Endpoint asked, List<?> parts) {
        return asked.resolve(Command.text(parts.get(0)), Command.text(parts.get(1)));
    }

    private static Endpoint endpoint(RedisStandaloneConfiguration node) {
        return Endpoint.data(node.getHostName(), node.getPort());
    }

    private static List<Endpoint> endpoints(Collection<RedisNode> nodes, boolean sentinels) {
        return nodes.stream()
                .map(node -> new Endpoint(requireNonNull(node.getHost()), requireNonNull(node.getPort()), sentinels))
                .toList();
    }
}
