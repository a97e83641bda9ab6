package io.limiter.autoconfigure;

import static java.util.Objects.requireNonNull;

import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import io.lettuce.core.SslVerifyMode;
import io.limiter.InvalidLimitException;
import java.net.URL;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.TrustManagerFactory;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisNode;
import org.springframework.data.redis.connection.RedisPassword;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/**
 * Reads where Redisson connects, so that Lettuce can connect there too. Redisson itself sends commands again after a
 * timeout, which would charge twice.
 *
 * <p>Its settings are read as fields, by name. Some have no public getter, and Redisson 4 moved some from the server's
 * section to the top.
 */
final class RedissonSettings {

    private static final List<String> SECTIONS = List.of(
            "singleServerConfig",
            "clusterServersConfig",
            "sentinelServersConfig",
            "replicatedServersConfig",
            "masterSlaveServersConfig");

    private final DirectFieldAccessor top;
    private final String kind;
    private final DirectFieldAccessor section;

    private RedissonSettings(Object config) {
        DirectFieldAccessor fields = new DirectFieldAccessor(config);
        this.top = fields;
        this.kind = SECTIONS.stream()
                .filter(name -> fields.getPropertyValue(name) != null)
                .findFirst()
                .orElseThrow(() -> unsupported("mode of connecting"));
        this.section = new DirectFieldAccessor(requireNonNull(fields.getPropertyValue(kind)));
    }

    static boolean isRedissons(RedisConnectionFactory factory) {
        return factory.getClass().getName().startsWith("org.redisson.");
    }

    /** A factory that only holds the settings, and is never started. */
    static RedisConnectionFactory factory(RedisConnectionFactory redissons) {
        Object client = requireNonNull(new DirectFieldAccessor(redissons).getPropertyValue("redisson"));
        return new RedissonSettings(requireNonNull(new BeanWrapperImpl(client).getPropertyValue("config"))).toLettuce();
    }

    private RedisConnectionFactory toLettuce() {
        Object resolver = get("credentialsResolver").orElse(null);
        if (resolver != null && !resolver.getClass().getSimpleName().equals("DefaultCredentialsResolver")) {
            throw unsupported("credentials resolver");
        }
        List<RedisURI> nodes = Stream.of("address", "masterAddress", "nodeAddresses", "sentinelAddresses")
                .flatMap(name -> get(name).stream())
                .flatMap(value -> value instanceof Collection<?> many ? many.stream() : Stream.of(value))
                .map(address -> RedisURI.create(address.toString().replaceFirst("^valkey", "redis")))
                .toList();
        LettuceClientConfiguration.LettuceClientConfigurationBuilder client = LettuceClientConfiguration.builder();
        if (nodes.get(0).isSsl()) {
            String mode = text("sslVerificationMode").orElse("STRICT");
            client.useSsl()
                    .verifyPeer(
                            mode.equals("STRICT")
                                    ? SslVerifyMode.FULL
                                    : mode.equals("NONE") ? SslVerifyMode.NONE : SslVerifyMode.CA);
        }
        text("clientName").ifPresent(client::clientName);
        client.clientOptions(ClientOptions.builder().sslOptions(ssl()).build());
        return new LettuceConnectionFactory(withLogin(servers(nodes), nodes.get(0)), client.build());
    }

    private RedisConfiguration servers(List<RedisURI> nodes) {
        RedisURI first = nodes.get(0);
        List<RedisNode> all = nodes.stream()
                .map(node -> new RedisNode(node.getHost(), node.getPort()))
                .toList();
        switch (kind) {
            case "clusterServersConfig" -> {
                RedisClusterConfiguration cluster = new RedisClusterConfiguration();
                cluster.setClusterNodes(all);
                return cluster;
            }
            case "sentinelServersConfig" -> {
                RedisSentinelConfiguration sentinels = new RedisSentinelConfiguration();
                sentinels.setMaster(text("masterName").orElseThrow());
                sentinels.setSentinels(all);
                text("sentinelUsername").ifPresent(sentinels::setSentinelUsername);
                text("sentinelPassword").ifPresent(sentinels::setSentinelPassword);
                return sentinels;
            }
            case "replicatedServersConfig" -> {
                RedisStaticMasterReplicaConfiguration listed =
                        new RedisStaticMasterReplicaConfiguration(first.getHost(), first.getPort());
                nodes.stream().skip(1).forEach(node -> listed.addNode(node.getHost(), node.getPort()));
                return listed;
            }
            default -> {
                return new RedisStandaloneConfiguration(first.getHost(), first.getPort());
            }
        }
    }

    // Redisson also takes the user and the password from an address.
    private RedisConfiguration withLogin(RedisConfiguration servers, RedisURI address) {
        RedisConfiguration ofAddress = LettuceConnectionFactory.createRedisConfiguration(address);
        RedisConfiguration.WithAuthentication login = (RedisConfiguration.WithAuthentication) servers;
        login.setUsername(text("username").orElse(RedisConfiguration.getUsernameOrElse(ofAddress, () -> "")));
        login.setPassword(text("password")
                .map(RedisPassword::of)
                .orElse(RedisConfiguration.getPasswordOrElse(ofAddress, RedisPassword::none)));
        if (servers instanceof RedisConfiguration.WithDatabaseIndex indexed) {
            get("database").ifPresent(index -> indexed.setDatabase((Integer) index));
        }
        return servers;
    }

    private SslOptions ssl() {
        SslOptions.Builder ssl = SslOptions.builder();
        text("sslKeystoreType").ifPresent(ssl::keyStoreType);
        get("sslTruststore")
                .ifPresent(store -> ssl.truststore(
                        (URL) store, text("sslTruststorePassword").orElse(null)));
        get("sslKeystore")
                .ifPresent(store -> ssl.keystore(
                        (URL) store, text("sslKeystorePassword").orElse("").toCharArray()));
        get("sslTrustManagerFactory").ifPresent(trust -> ssl.trustManager((TrustManagerFactory) trust));
        get("sslKeyManagerFactory").ifPresent(keys -> ssl.keyManager((KeyManagerFactory) keys));
        return ssl.build();
    }

    private Optional<Object> get(String name) {
        return Stream.of(top, section)
                .filter(fields -> fields.isReadableProperty(name))
                .flatMap(fields -> Stream.ofNullable(fields.getPropertyValue(name)))
                .findFirst();
    }

    private Optional<String> text(String name) {
        return get(name).map(Object::toString);
    }

    private static InvalidLimitException unsupported(String what) {
        return new InvalidLimitException("The limiter cannot use Redisson's " + what + ".", "Set limiter.redis.url.");
    }
}
