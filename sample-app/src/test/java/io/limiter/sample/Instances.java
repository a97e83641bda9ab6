package io.limiter.sample;

import java.util.List;
import java.util.stream.Stream;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;

/** Starts instances of the sample, behind a proxy on loopback. */
final class Instances {

    private static final List<String> USUAL = List.of(
            "--server.port=0",
            "--server.address=127.0.0.1",
            "--server.shutdown=immediate",
            "--limiter.timeout=20s",
            "--limiter.trusted-proxies=127.0.0.1",
            "--logging.level.root=warn",
            "--spring.main.banner-mode=off");

    private Instances() {}

    /** It starts a Redis of its own. */
    static ConfigurableApplicationContext first(List<String> settings, String... more) {
        return SpringApplication.run(
                SampleApplication.class,
                Stream.of(USUAL, settings, List.of(more)).flatMap(List::stream).toArray(String[]::new));
    }

    /** It shares the Redis of the first. */
    static ConfigurableApplicationContext beside(
            ConfigurableApplicationContext first, List<String> settings, String... more) {
        int port = first.getBean(LocalRedis.class).getStandalone().getPort();
        Stream<String> redis = Stream.of("--spring.data.redis.host=127.0.0.1", "--spring.data.redis.port=" + port);
        return first(Stream.concat(settings.stream(), redis).toList(), more);
    }
}
