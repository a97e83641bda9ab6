package io.limiter.redis;

import static java.util.Objects.requireNonNull;

import java.net.Socket;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisPassword;
import org.springframework.data.redis.connection.jedis.JedisClientConfiguration;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.util.StringUtils;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.DefaultJedisSocketFactory;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.JedisClientConfig;
import redis.clients.jedis.JedisSocketFactory;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.util.IOUtils;

/** Connects with Jedis. It blocks, so each wire has a thread. */
final class JedisConnector extends Connector {

    private final RedisConfiguration configuration;
    private final JedisClientConfiguration settings;
    private final Set<JedisConnection> wires = ConcurrentHashMap.newKeySet();

    JedisConnector(JedisConnectionFactory factory) {
        this.configuration = Topology.configurationOf(factory);
        this.settings = factory.getClientConfiguration();
    }

    @Override
    CompletableFuture<Connection> connect(Endpoint endpoint) {
        JedisConnection wire = new JedisConnection();
        wires.add(wire);
        return wire.run(() -> wire.open(endpoint));
    }

    @Override
    void close() {
        wires.forEach(JedisConnection::close);
    }

    private JedisClientConfig clientConfig(Endpoint endpoint) {
        int millis = (int) CONNECT_TIMEOUT.toMillis();
        DefaultJedisClientConfig.Builder config = DefaultJedisClientConfig.builder()
                .connectionTimeoutMillis(millis)
                .socketTimeoutMillis(millis);
        settings.getClientName().ifPresent(config::clientName);
        String user;
        RedisPassword password;
        if (endpoint.sentinel() && configuration instanceof RedisConfiguration.SentinelConfiguration sentinel) {
            user = sentinel.getSentinelUsername();
            password = sentinel.getSentinelPassword();
        } else {
            user = RedisConfiguration.getUsernameOrElse(configuration, () -> "");
            password = RedisConfiguration.getPasswordOrElse(configuration, RedisPassword::none);
            config.database(RedisConfiguration.getDatabaseOrElse(configuration, () -> 0));
        }
        if (StringUtils.hasText(user)) {
            config.user(user);
        }
        password.toOptional().map(String::new).ifPresent(config::password);
        if (settings.isUseSsl()) {
            config.ssl(true);
            settings.getSslSocketFactory().ifPresent(config::sslSocketFactory);
            settings.getHostnameVerifier().ifPresent(config::hostnameVerifier);
            settings.getSslParameters().ifPresent(config::sslParameters);
        }
        settings.getCustomizer().ifPresent(customizer -> customizer.customize(config));
        return config.build();
    }

    private final class JedisConnection implements Connection {

        private final ExecutorService thread = Executors.newSingleThreadExecutor(threadFactory("redis"));
        private volatile @Nullable Socket socket;
        private volatile @Nullable Thread owner;
        private redis.clients.jedis.@Nullable Connection connection;

        Connection open(Endpoint endpoint) {
            owner = Thread.currentThread();
            JedisClientConfig config = clientConfig(endpoint);
            JedisSocketFactory sockets =
                    new DefaultJedisSocketFactory(new HostAndPort(endpoint.host(), endpoint.port()), config);
            // Jedis would open a new socket, without logging in, for a command that follows a failure.
            connection = new redis.clients.jedis.Connection(
                    () -> {
                        if (socket != null) {
                            throw new RedisFault("the connection closed");
                        }
                        Socket opened = sockets.createSocket();
                        socket = opened;
                        if (!isOpen()) {
                            close();
                        }
                        return opened;
                    },
                    config);
            connection.setSoTimeout(0);
            return this;
        }

        @Override
        public CompletableFuture<List<@Nullable Object>> send(List<Command> commands) {
            // This thread may still be waking the last trip's callers. Redis can start on the next trip meanwhile.
            boolean early = Thread.currentThread().equals(owner);
            CompletableFuture<Void> written =
                    early ? CompletableFuture.runAsync(() -> write(commands), Runnable::run) : null;
            return run(() -> {
                if (written == null) {
                    write(commands);
                } else {
                    written.join();
                }
                List<@Nullable Object> replies = requireNonNull(connection).getMany(commands.size());
                replies.replaceAll(reply -> reply instanceof JedisDataException error
                        ? new Command.ErrorReply(String.valueOf(error.getMessage()))
                        : reply);
                return replies;
            });
        }

        private void write(List<Command> commands) {
            redis.clients.jedis.Connection open = requireNonNull(connection);
            for (Command command : commands) {
                open.sendCommand(
                        Protocol.Command.valueOf(command.name()),
                        command.arguments().toArray(byte[][]::new));
            }
            open.getMany(0); // Flushes.
        }

        <T> CompletableFuture<T> run(Supplier<T> work) {
            try {
                CompletableFuture<T> done = CompletableFuture.supplyAsync(work, thread);
                done.exceptionally(failure -> {
                    close();
                    return null;
                });
                return done;
            } catch (RejectedExecutionException e) {
                return CompletableFuture.failedFuture(new RedisFault("the connection closed"));
            }
        }

        @Override
        public boolean isOpen() {
            return !thread.isShutdown();
        }

        @Override
        public void close() {
            thread.shutdown();
            wires.remove(this);
            IOUtils.closeQuietly(socket);
        }
    }
}
