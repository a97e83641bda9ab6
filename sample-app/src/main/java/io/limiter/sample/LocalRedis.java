package io.limiter.sample;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.stream.Stream;
import org.apache.commons.logging.LogFactory;
import org.springframework.boot.autoconfigure.data.redis.RedisConnectionDetails;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.stereotype.Component;
import redis.embedded.RedisServer;
import redis.embedded.core.ExecutableProvider;

/** A Redis on loopback for as long as the sample runs, when none is configured. */
@Component
@Conditional(LocalRedis.NoneConfigured.class)
class LocalRedis implements RedisConnectionDetails, AutoCloseable {

    private static final String LOOPBACK = "127.0.0.1";

    private final RedisServer server;
    private final int port;

    LocalRedis() throws IOException {
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        server = RedisServer.newRedisServer()
                .executableProvider(executable())
                .bind(LOOPBACK)
                .port(port)
                .setting("save \"\"")
                .build();
        server.start();
        LogFactory.getLog(LocalRedis.class)
                .info("No Redis is configured, so one was started at " + LOOPBACK + ":" + port);
    }

    @Override
    public Standalone getStandalone() {
        return Standalone.of(LOOPBACK, port);
    }

    @Override
    public void close() throws IOException {
        server.stop();
    }

    private static ExecutableProvider executable() {
        try {
            return ExecutableProvider.newExecutableInPath("redis-server");
        } catch (FileNotFoundException _) {
            return ExecutableProvider.newJarResourceProvider();
        }
    }

    static class NoneConfigured implements Condition {

        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            return Stream.of("host", "port", "url", "sentinel.master", "cluster.nodes", "cluster.nodes[0]")
                    .noneMatch(setting -> context.getEnvironment().containsProperty("spring.data.redis." + setting));
        }
    }
}
