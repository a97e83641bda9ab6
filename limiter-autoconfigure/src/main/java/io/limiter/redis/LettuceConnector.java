package io.limiter.redis;

import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisCredentialsProvider;
import io.lettuce.core.RedisURI;
import io.lettuce.core.TimeoutOptions;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.metrics.CommandLatencyRecorder;
import io.lettuce.core.resource.ClientResources;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.connection.lettuce.RedisCredentialsProviderFactory;

/** Connects with a Lettuce client and event loop of its own, which the application's code cannot hold up. */
final class LettuceConnector extends Connector {

    private final RedisConfiguration configuration;
    private final LettuceClientConfiguration settings;
    private final ExecutorService connecting = Executors.newSingleThreadExecutor(threadFactory("connect"));
    private final CompletableFuture<RedisClient> client;

    LettuceConnector(LettuceConnectionFactory factory) {
        this.configuration = Topology.configurationOf(factory);
        this.settings = factory.getClientConfiguration();
        this.client = CompletableFuture.supplyAsync(this::createClient, connecting);
    }

    @Override
    CompletableFuture<Connection> connect(Endpoint endpoint) {
        return client.thenComposeAsync(redis -> redis.connectAsync(ByteArrayCodec.INSTANCE, uri(endpoint)), connecting)
                .thenApply(LettuceConnection::new);
    }

    @Override
    void close() {
        client.thenAccept(redis -> {
                    redis.shutdown(0, 2, TimeUnit.SECONDS);
                    redis.getResources().shutdown(0, 2, TimeUnit.SECONDS).awaitUninterruptibly();
                })
                .join();
        connecting.shutdownNow();
    }

    private RedisClient createClient() {
        ClientResources.Builder resources = ClientResources.builder()
                .threadFactoryProvider(pool -> threadFactory("redis"))
                .commandLatencyRecorder(CommandLatencyRecorder.disabled());
        settings.getClientResources()
                .ifPresent(shared -> resources
                        .socketAddressResolver(shared.socketAddressResolver())
                        .nettyCustomizer(shared.nettyCustomizer()));
        ClientOptions options = settings.getClientOptions().orElseGet(ClientOptions::create);
        RedisClient redis = RedisClient.create(resources.build());
        redis.setOptions(options.mutate()
                .autoReconnect(false)
                .requestQueueSize(ClientOptions.DEFAULT_REQUEST_QUEUE_SIZE)
                .disconnectedBehavior(ClientOptions.DisconnectedBehavior.REJECT_COMMANDS)
                .timeoutOptions(TimeoutOptions.builder().timeoutCommands(false).build())
                .socketOptions(options.getSocketOptions()
                        .mutate()
                        .connectTimeout(CONNECT_TIMEOUT)
                        .build())
                .build());
        return redis;
    }

    private RedisURI uri(Endpoint endpoint) {
        RedisURI.Builder uri = endpoint.port() == 0
                ? RedisURI.Builder.socket(endpoint.host())
                : RedisURI.Builder.redis(endpoint.host(), endpoint.port())
                        .withSsl(settings.isUseSsl())
                        .withVerifyPeer(settings.getVerifyMode())
                        .withStartTls(settings.isStartTls());
        settings.getClientName().ifPresent(uri::withClientName);
        RedisCredentialsProviderFactory credentials =
                settings.getRedisCredentialsProviderFactory().orElseGet(() -> new RedisCredentialsProviderFactory() {});
        RedisCredentialsProvider provider = endpoint.sentinel()
                ? credentials.createSentinelCredentialsProvider((RedisSentinelConfiguration) configuration)
                : credentials.createCredentialsProvider(configuration);
        if (provider != null) {
            uri.withAuthentication(provider);
        }
        int database = endpoint.sentinel() ? 0 : RedisConfiguration.getDatabaseOrElse(configuration, () -> 0);
        return uri.withDatabase(database).withTimeout(CONNECT_TIMEOUT).build();
    }
}
