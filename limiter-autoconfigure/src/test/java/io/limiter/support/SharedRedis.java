package io.limiter.support;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.function.Function;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.GenericContainer;
import redis.clients.jedis.Jedis;

/** The Redis of the tests that do it no harm: a container where one can start, else a local process. */
public final class SharedRedis {

    public static final InetSocketAddress ADDRESS = start();

    private SharedRedis() {}

    public static <T> T ask(Function<Jedis, T> question) {
        try (Jedis redis = new Jedis(ADDRESS.getHostString(), ADDRESS.getPort())) {
            return question.apply(redis);
        }
    }

    /** Redis's clock, in epoch milliseconds. */
    public static long now() {
        List<String> time = ask(Jedis::time);
        return Long.parseLong(time.get(0)) * 1000 + Long.parseLong(time.get(1)) / 1000;
    }

    private static InetSocketAddress start() {
        try {
            if (DockerClientFactory.instance().isDockerAvailable()) {
                GenericContainer<?> container = new GenericContainer<>("redis:7.4-alpine").withExposedPorts(6379);
                container.start();
                return new InetSocketAddress(container.getHost(), container.getFirstMappedPort());
            }
        } catch (RuntimeException e) {
            System.out.println("No Redis container could start, so a local process serves: " + e);
        }
        return new InetSocketAddress("127.0.0.1", RedisProcess.started().port());
    }
}
