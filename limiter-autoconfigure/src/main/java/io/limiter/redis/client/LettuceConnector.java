package io.limiter.redis.client;

import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisCredentialsProvider;
import io.lettuce.core.RedisURI;
import io.lettuce.core.StaticCredentialsProvider;
import io.lettuce.core.TimeoutOptions;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.metrics.CommandLatencyRecorder;
import io.lettuce.core.protocol.ProtocolVersion;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.DefaultEventLoopGroupProvider;
import io.lettuce.core.resource.EventLoopGroupProvider;
import io.lettuce.core.resource.SocketAddressResolver;
import io.lettuce.core.resource.Transports;
import io.netty.channel.EventLoopGroup;
import io.netty.resolver.DefaultAddressResolverGroup;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.RedisSocketConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** Connects with a Lettuce client and event loop of its own, which the application's code cannot hold up. */
final class LettuceConnector extends Connector {

    /** Logging in loads classes, which may take a cold JVM longer than a short connect timeout allows. */
    private static final Duration LEAST_LOGIN_TIMEOUT = Duration.ofSeconds(5);

    /** Name lookups and credentials providers may block. */
    private final ExecutorService connecting = Executors.newCachedThreadPool(threads("connect"));

    /** By whether they are for a sentinel. Each is made once, as it may keep a token. */
    private final Map<Boolean, RedisCredentialsProvider> providers = new ConcurrentHashMap<>();

    private final EventLoopGroupProvider loops = new DefaultEventLoopGroupProvider(1, LettuceConnector::lettuceThreads);
    private final LettuceClientConfiguration settings;
    private final ScheduledExecutorService loop;
    private final CompletableFuture<RedisClient> client;

    LettuceConnector(LettuceConnectionFactory factory) {
        super(configurationOf(factory));
        this.settings = factory.getClientConfiguration();
        boolean unixSocket = configuration() instanceof RedisSocketConfiguration;
        Class<? extends EventLoopGroup> transport =
                unixSocket ? Transports.NativeTransports.eventLoopGroupClass(true) : Transports.eventLoopGroupClass();
        this.loop = loops.allocate(transport).next();
        this.client = CompletableFuture.supplyAsync(this::createClient, connecting);
    }

    @Override
    ScheduledExecutorService loop() {
        return loop;
    }

    @Override
    CompletableFuture<Connection> connect(Endpoint endpoint) {
        return client.thenComposeAsync(
                        redis -> redis.connectAsync(ByteArrayCodec.INSTANCE, uri(endpoint, redis.getOptions())),
                        connecting)
                .thenApply(LettuceConnection::new);
    }

    @Override
    void close() {
        RedisClient redis = client.join();
        redis.shutdown(0, 2, TimeUnit.SECONDS);
        redis.getResources().shutdown(0, 2, TimeUnit.SECONDS).awaitUninterruptibly();
        loops.shutdown(0, 2, TimeUnit.SECONDS).awaitUninterruptibly();
        connecting.shutdownNow();
    }

    private static ThreadFactory lettuceThreads(String pool) {
        return threads("redis");
    }

    private RedisClient createClient() {
        ClientResources.Builder resources = ClientResources.builder()
                .eventLoopGroupProvider(loops)
                .threadFactoryProvider(LettuceConnector::lettuceThreads)
                .commandLatencyRecorder(CommandLatencyRecorder.disabled());
        settings.getClientResources()
                .ifPresent(shared -> resources
                        .socketAddressResolver(resolver(shared))
                        .addressResolverGroup(shared.addressResolverGroup())
                        .nettyCustomizer(shared.nettyCustomizer()));
        ClientOptions options = settings.getClientOptions().orElseGet(ClientOptions::create);
        ClientOptions.Builder own = options.mutate()
                .autoReconnect(false)
                .pingBeforeActivateConnection(false)
                .requestQueueSize(ClientOptions.DEFAULT_REQUEST_QUEUE_SIZE)
                .disconnectedBehavior(ClientOptions.DisconnectedBehavior.REJECT_COMMANDS)
                .timeoutOptions(TimeoutOptions.builder().timeoutCommands(false).build());
        // Some proxies hang up on HELLO. It is needed only to log in just as the application does.
        if (password(false) == null
                && password(true) == null
                && settings.getRedisCredentialsProviderFactory().isEmpty()) {
            own.protocolVersion(ProtocolVersion.RESP2);
        }
        RedisClient redis = RedisClient.create(resources.build());
        redis.setOptions(own.build());
        return redis;
    }

    // Netty would run the JDK's blocking lookup on the event loop, where it would hold up every node.
    private static SocketAddressResolver resolver(ClientResources shared) {
        if (!(shared.addressResolverGroup() instanceof DefaultAddressResolverGroup)) {
            return shared.socketAddressResolver();
        }
        return new SocketAddressResolver() {
            @Override
            public SocketAddress resolve(RedisURI uri) {
                SocketAddress address = shared.socketAddressResolver().resolve(uri);
                return address instanceof InetSocketAddress named && named.isUnresolved()
                        ? new InetSocketAddress(named.getHostString(), named.getPort())
                        : address;
            }
        };
    }

    private RedisURI uri(Endpoint endpoint, ClientOptions options) {
        RedisURI.Builder uri = endpoint.port() == 0
                ? RedisURI.Builder.socket(endpoint.host())
                : RedisURI.Builder.redis(endpoint.host(), endpoint.port())
                        .withSsl(settings.isUseSsl())
                        .withVerifyPeer(settings.getVerifyMode())
                        .withStartTls(settings.isStartTls());
        settings.getClientName().ifPresent(uri::withClientName);
        Duration timeout = options.getSocketOptions().getConnectTimeout();
        // An empty library name saves CLIENT SETINFO, which is a round trip, and which some proxies hang up on too.
        return uri.withAuthentication(providers.computeIfAbsent(endpoint.sentinel(), this::provider))
                .withLibraryName("")
                .withLibraryVersion("")
                .withDatabase(database(endpoint.sentinel()))
                .withTimeout(timeout.compareTo(LEAST_LOGIN_TIMEOUT) > 0 ? timeout : LEAST_LOGIN_TIMEOUT)
                .build();
    }

    private RedisCredentialsProvider provider(boolean sentinel) {
        return settings.getRedisCredentialsProviderFactory()
                .map(factory -> sentinel
                        ? factory.createSentinelCredentialsProvider((RedisSentinelConfiguration) configuration())
                        : factory.createCredentialsProvider(configuration()))
                .orElseGet(() -> {
                    String password = password(sentinel);
                    return new StaticCredentialsProvider(
                            username(sentinel), password == null ? null : password.toCharArray());
                });
    }
}
