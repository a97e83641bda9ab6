package io.limiter.redis.client;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.jedis.JedisClientConfiguration;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import redis.clients.jedis.ClientSetInfoConfig;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.JedisClientConfig;

/** Connects with Jedis, which blocks. */
final class JedisConnector extends Connector {

    /** Held by whichever thread acts as the loop. A reader takes it to hand out replies, which saves waking another. */
    private final Lock turn = new ReentrantLock();

    private final ScheduledExecutorService loop = new ScheduledThreadPoolExecutor(1, threads("redis")) {
        @Override
        protected void beforeExecute(Thread thread, Runnable task) {
            turn.lock();
        }

        @Override
        protected void afterExecute(Runnable task, @Nullable Throwable thrown) {
            turn.unlock();
        }
    };
    private final Set<JedisConnection> connections = ConcurrentHashMap.newKeySet();
    private final JedisClientConfiguration settings;

    /** By whether they are for a sentinel. Each is made once, as its customizer may make a credentials provider. */
    private final Map<Boolean, JedisClientConfig> configs = new ConcurrentHashMap<>();

    JedisConnector(JedisConnectionFactory factory) {
        super(configurationOf(factory));
        this.settings = factory.getClientConfiguration();
    }

    @Override
    ScheduledExecutorService loop() {
        return loop;
    }

    @Override
    CompletableFuture<Connection> connect(Endpoint endpoint) {
        connections.removeIf(connection -> !connection.isOpen());
        JedisConnection connection = new JedisConnection(this::runAsLoop);
        connections.add(connection);
        return connection.open(endpoint, () -> configs.computeIfAbsent(endpoint.sentinel(), this::config));
    }

    @Override
    void close() {
        connections.forEach(JedisConnection::close);
        loop.shutdown();
    }

    private void runAsLoop(Runnable task) {
        turn.lock();
        try {
            task.run();
        } finally {
            turn.unlock();
        }
    }

    private JedisClientConfig config(boolean sentinel) {
        int millis = (int) settings.getConnectTimeout().toMillis();
        DefaultJedisClientConfig.Builder config = DefaultJedisClientConfig.builder()
                .connectionTimeoutMillis(millis)
                .socketTimeoutMillis(millis)
                .clientSetInfoConfig(ClientSetInfoConfig.DISABLED)
                .database(database(sentinel))
                .user(username(sentinel))
                .password(password(sentinel));
        settings.getClientName().ifPresent(config::clientName);
        if (settings.isUseSsl()) {
            config.ssl(true);
            settings.getSslSocketFactory().ifPresent(config::sslSocketFactory);
            settings.getHostnameVerifier().ifPresent(config::hostnameVerifier);
            settings.getSslParameters().ifPresent(config::sslParameters);
        }
        settings.getCustomizer().ifPresent(customizer -> customizer.customize(config));
        return config.build();
    }
}
