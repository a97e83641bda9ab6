package io.limiter.redis.client;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisPassword;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import org.springframework.util.StringUtils;

/**
 * Opens connections with the address, TLS, credentials and database of a connection factory, and has the event loop.
 *
 * <p>The factory's own connections will not do: they send commands again after a reconnect, which would charge twice,
 * wait up to a minute, and are shared with whatever else the application asks of Redis.
 */
abstract class Connector {

    private final RedisConfiguration configuration;

    Connector(RedisConfiguration configuration) {
        this.configuration = configuration;
    }

    static Connector of(RedisConnectionFactory factory) {
        if (factory instanceof LettuceConnectionFactory lettuce) {
            return new LettuceConnector(lettuce);
        }
        return factory instanceof JedisConnectionFactory jedis
                ? new JedisConnector(jedis)
                : RedissonConnector.create(factory);
    }

    static boolean supports(RedisConnectionFactory factory) {
        return factory instanceof LettuceConnectionFactory
                || factory instanceof JedisConnectionFactory
                || factory.getClass().getName().startsWith("org.redisson.");
    }

    // Read from the field, because Spring's factories have no getter for a static master and its replicas.
    static RedisConfiguration configurationOf(RedisConnectionFactory factory) {
        DirectFieldAccessor fields = new DirectFieldAccessor(factory);
        Object chosen = fields.getPropertyValue("configuration");
        return (RedisConfiguration)
                requireNonNull(chosen != null ? chosen : fields.getPropertyValue("standaloneConfig"));
    }

    static ThreadFactory threads(String name) {
        CustomizableThreadFactory threads = new CustomizableThreadFactory("limiter-" + name + "-");
        threads.setDaemon(true);
        return threads;
    }

    final RedisConfiguration configuration() {
        return configuration;
    }

    /** The user to log in as, or null for the default one. */
    final @Nullable String username(boolean sentinel) {
        String name = sentinel && configuration instanceof RedisConfiguration.SentinelConfiguration sentinels
                ? sentinels.getSentinelUsername()
                : RedisConfiguration.getUsernameOrElse(configuration, () -> "");
        return StringUtils.hasText(name) ? name : null;
    }

    /** Null if there is no need to log in. A user that has no password still logs in, with an empty one. */
    final @Nullable String password(boolean sentinel) {
        RedisPassword password = sentinel && configuration instanceof RedisConfiguration.SentinelConfiguration sentinels
                ? sentinels.getSentinelPassword()
                : RedisConfiguration.getPasswordOrElse(configuration, RedisPassword::none);
        return password.map(String::new).orElse(username(sentinel) == null ? null : "");
    }

    final int database(boolean sentinel) {
        return sentinel ? 0 : RedisConfiguration.getDatabaseOrElse(configuration, () -> 0);
    }

    /** Runs one task at a time. Replies are handed out between its tasks. */
    abstract ScheduledExecutorService loop();

    /** Does not block. */
    abstract CompletableFuture<Connection> connect(Endpoint endpoint);

    /** Closes all connections, and ends the threads. */
    abstract void close();
}
