package io.limiter.redis;

import static java.util.Objects.requireNonNull;

import io.limiter.InvalidLimitException;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisNode;
import org.springframework.data.redis.connection.RedisSocketConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/**
 * What the application's connection factory points at.
 *
 * @param configuration the factory's own description of it
 * @param seeds the one node, or the nodes that know where the data is
 */
record Topology(RedisConfiguration configuration, List<Endpoint> seeds) {

    static final int SLOTS = 16384;

    /** A node that takes writes for a range of slots. */
    record Range(int first, int last, Endpoint primary) {}

    static Topology of(RedisConnectionFactory factory) {
        RedisConfiguration configuration = configurationOf(factory);
        List<Endpoint> seeds;
        if (configuration instanceof RedisConfiguration.ClusterConfiguration cluster) {
            seeds = endpoints(cluster.getClusterNodes(), false);
        } else if (configuration instanceof RedisConfiguration.SentinelConfiguration sentinel) {
            seeds = endpoints(sentinel.getSentinels(), true);
        } else if (configuration instanceof RedisStaticMasterReplicaConfiguration listed) {
            seeds = listed.getNodes().stream()
                    .map(node -> Endpoint.data(node.getHostName(), node.getPort()))
                    .toList();
        } else if (configuration instanceof RedisSocketConfiguration socket) {
            seeds = List.of(Endpoint.data(socket.getSocket(), 0));
        } else {
            RedisStandaloneConfiguration single = (RedisStandaloneConfiguration) configuration;
            seeds = List.of(Endpoint.data(single.getHostName(), single.getPort()));
        }
        return new Topology(configuration, seeds);
    }

    // Read from the field, because the factories have no getter for a static master and its replicas.
    static RedisConfiguration configurationOf(RedisConnectionFactory factory) {
        if (!(factory instanceof LettuceConnectionFactory || factory instanceof JedisConnectionFactory)) {
            throw new InvalidLimitException(
                    "The limiter cannot connect through a " + factory.getClass().getName() + ".",
                    "Declare a LettuceConnectionFactory or JedisConnectionFactory bean.");
        }
        DirectFieldAccessor fields = new DirectFieldAccessor(factory);
        Object configuration = fields.getPropertyValue("configuration");
        return (RedisConfiguration)
                requireNonNull(configuration != null ? configuration : fields.getPropertyValue("standaloneConfig"));
    }

    boolean isCluster() {
        return configuration instanceof RedisConfiguration.ClusterConfiguration;
    }

    /** What to ask a seed in order to find the primaries, or null if the one seed is the primary. */
    @Nullable
    Command question() {
        if (configuration instanceof RedisConfiguration.SentinelConfiguration sentinel) {
            return Command.of(
                    "SENTINEL",
                    "get-master-addr-by-name",
                    requireNonNull(requireNonNull(sentinel.getMaster()).getName()));
        }
        if (configuration instanceof RedisStaticMasterReplicaConfiguration) {
            return Command.of("ROLE");
        }
        return isCluster() ? Command.of("CLUSTER", "SLOTS") : null;
    }

    /** Reads a seed's answer to the {@link #question}. Empty if it knows of no primary. */
    List<Range> primaries(Endpoint seed, @Nullable Object answer) {
        if (!(answer instanceof List<?> parts) || parts.isEmpty()) {
            return List.of();
        }
        if (isCluster()) {
            return parts.stream()
                    .map(part -> {
                        List<?> range = (List<?>) part;
                        return new Range(
                                ((Long) range.get(0)).intValue(),
                                ((Long) range.get(1)).intValue(),
                                hostAndPort(seed, (List<?>) range.get(2)));
                    })
                    .toList();
        }
        if (seed.sentinel()) {
            return List.of(new Range(0, 0, hostAndPort(seed, parts)));
        }
        return Command.text(parts.get(0)).equals("master") ? List.of(new Range(0, 0, seed)) : List.of();
    }

    private static Endpoint hostAndPort(Endpoint seed, List<?> parts) {
        return seed.resolve(Command.text(parts.get(0)), Command.text(parts.get(1)));
    }

    private static List<Endpoint> endpoints(Collection<RedisNode> nodes, boolean sentinels) {
        return nodes.stream()
                .map(node -> new Endpoint(requireNonNull(node.getHost()), requireNonNull(node.getPort()), sentinels))
                .toList();
    }
}
