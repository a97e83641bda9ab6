package io.limiter.redis.client;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.stream.Stream;
import org.redisson.Redisson;
import org.redisson.api.NodeType;
import org.redisson.client.RedisClient;
import org.redisson.config.ClusterServersConfig;
import org.redisson.config.MasterSlaveServersConfig;
import org.redisson.config.ReplicatedServersConfig;
import org.redisson.config.SentinelServersConfig;
import org.redisson.config.SingleServerConfig;
import org.redisson.connection.ConnectionManager;
import org.redisson.misc.RedisURI;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisNode;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;

/**
 * Has Redisson open bare connections, with its own TLS, credentials and name resolution. Its usual way of running
 * commands is not used, because that sends them again after a timeout.
 */
final class RedissonConnector extends Connector {

    private final ScheduledExecutorService loop = Executors.newSingleThreadScheduledExecutor(threads("redis"));

    /** A credentials resolver may block. */
    private final ExecutorService connecting = Executors.newCachedThreadPool(threads("connect"));

    private final Set<RedisClient> clients = ConcurrentHashMap.newKeySet();
    private final ConnectionManager manager;
    private final RedisURI firstAddress;

    private RedissonConnector(Redisson redisson, Servers servers) {
        super(servers.configuration());
        this.manager = redisson.getCommandExecutor().getConnectionManager();
        this.firstAddress = servers.addresses().getFirst();
    }

    // Neither the client nor the section of its settings that is in use has a public getter.
    static Connector create(RedisConnectionFactory factory) {
        Redisson redisson = (Redisson) requireNonNull(new DirectFieldAccessor(factory).getPropertyValue("redisson"));
        DirectFieldAccessor config = new DirectFieldAccessor(redisson.getConfig());
        Object section = Stream.of(
                        "singleServer", "clusterServers", "sentinelServers", "replicatedServers", "masterSlaveServers")
                .flatMap(mode -> Stream.ofNullable(config.getPropertyValue(mode + "Config")))
                .findFirst()
                .orElseThrow();
        return new RedissonConnector(redisson, new Servers(section));
    }

    @Override
    ScheduledExecutorService loop() {
        return loop;
    }

    @Override
    CompletableFuture<Connection> connect(Endpoint endpoint) {
        return CompletableFuture.supplyAsync(() -> createClient(endpoint), connecting)
                .thenCompose(client -> client.connectAsync()
                        .whenComplete((opened, failure) -> {
                            if (failure == null) {
                                opened.getChannel().closeFuture().addListener(_ -> shutDown(client));
                            } else {
                                shutDown(client);
                            }
                        })
                        .thenApply(opened -> new RedissonConnection(opened, loop)));
    }

    @Override
    void close() {
        clients.forEach(this::shutDown);
        connecting.shutdownNow();
        loop.shutdown();
    }

    // A Cluster names its nodes by address, while their certificate has the host name that was configured.
    private RedisClient createClient(Endpoint endpoint) {
        boolean first = endpoint.host().equals(firstAddress.getHost()) && endpoint.port() == firstAddress.getPort();
        RedisURI address =
                first ? firstAddress : new RedisURI(firstAddress.getScheme(), endpoint.host(), endpoint.port());
        RedisClient client = manager.createClient(
                endpoint.sentinel() ? NodeType.SENTINEL : NodeType.MASTER,
                address,
                address.isIP() && !firstAddress.isIP() ? firstAddress.getHost() : null);
        clients.add(client);
        return client;
    }

    // This also keeps Redisson from reconnecting.
    private void shutDown(RedisClient client) {
        if (clients.remove(client)) {
            client.shutdownAsync();
        }
    }

    /** One of Redisson's sections of server settings. */
    private record Servers(Object section) {

        List<RedisURI> addresses() {
            List<String> texts = switch (section) {
                case ClusterServersConfig cluster -> cluster.getNodeAddresses();
                case SentinelServersConfig sentinels -> sentinels.getSentinelAddresses();
                case ReplicatedServersConfig replicated -> replicated.getNodeAddresses();
                case MasterSlaveServersConfig listed -> List.of(listed.getMasterAddress());
                default -> List.of(((SingleServerConfig) section).getAddress());
            };
            return texts.stream().map(RedisURI::new).toList();
        }

        /** Only where the nodes are. */
        RedisConfiguration configuration() {
            List<RedisURI> addresses = addresses();
            RedisURI first = addresses.getFirst();
            List<RedisNode> nodes = addresses.stream()
                    .map(node -> new RedisNode(node.getHost(), node.getPort()))
                    .toList();
            if (section instanceof ClusterServersConfig) {
                RedisClusterConfiguration cluster = new RedisClusterConfiguration();
                cluster.setClusterNodes(nodes);
                return cluster;
            }
            if (section instanceof SentinelServersConfig settings) {
                RedisSentinelConfiguration sentinels = new RedisSentinelConfiguration();
                sentinels.setMaster(settings.getMasterName());
                sentinels.setSentinels(nodes);
                return sentinels;
            }
            if (section instanceof ReplicatedServersConfig) {
                RedisStaticMasterReplicaConfiguration listed =
                        new RedisStaticMasterReplicaConfiguration(first.getHost(), first.getPort());
                addresses.stream().skip(1).forEach(node -> listed.addNode(node.getHost(), node.getPort()));
                return listed;
            }
            return new RedisStandaloneConfiguration(first.getHost(), first.getPort());
        }
    }
}
