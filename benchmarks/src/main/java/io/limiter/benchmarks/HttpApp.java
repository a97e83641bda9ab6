package io.limiter.benchmarks;

import io.lettuce.core.RedisClient;
import io.limiter.RateLimited;
import io.limiter.limits.LimitRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.web.embedded.netty.NettyReactiveWebServerFactory;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.ContextRefreshedEvent;
import org.springframework.context.event.SmartApplicationListener;
import org.springframework.core.env.MapPropertySource;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

/** The endpoints that wrk calls. {@code /ours} has annotations; path limits or Bucket4j's starter guard {@code /filtered}. */
@EnableAutoConfiguration
@RestController
class HttpApp {

    private final LongAdder runs = new LongAdder();
    private final ConfigurableApplicationContext context;

    HttpApp(ConfigurableApplicationContext context) {
        this.context = context;
    }

    public static void main(String[] arguments) {
        SpringApplication.run(HttpApp.class, arguments);
    }

    @Bean
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    static LettuceBuckets buckets(@Value("${spring.data.redis.port}") int port) {
        return new LettuceBuckets(new Redis(List.of(port)));
    }

    /** What Bucket4j's starter needs in WebFlux. */
    @Bean(destroyMethod = "shutdown")
    @ConditionalOnProperty(name = "bucket4j.cache-to-use")
    static RedisClient redisClient(@Value("${spring.data.redis.port}") int port) {
        return RedisClient.create("redis://" + Redis.HOST + ":" + port);
    }

    @Bean
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    static NettyReactiveWebServerFactory netty() {
        return new NettyReactiveWebServerFactory();
    }

    @GetMapping({"/none", "/filtered/open", "/filtered/spent"})
    String none(@RequestParam String user) {
        runs.increment();
        return user;
    }

    /** A control: what it costs a request only to sleep and wake, as it must to wait for Redis. */
    @GetMapping("/none/sleep")
    String sleep(@RequestParam String user) {
        LockSupport.parkNanos(500_000);
        return none(user);
    }

    @GetMapping("/ours/open")
    @RateLimited(key = "#user", max = 1_000_000_000, window = "30d")
    String open(@RequestParam String user) {
        return none(user);
    }

    @GetMapping("/ours/no-prefetch")
    @RateLimited(name = "no-prefetch", key = "#user", max = 1_000_000_000, window = "30d")
    String noPrefetch(@RequestParam String user) {
        return none(user);
    }

    @GetMapping("/ours/spent")
    @RateLimited(key = "#user", max = 100, window = "30d")
    String spent(@RequestParam String user) {
        return none(user);
    }

    @GetMapping({"/mono/none", "/mono/filtered/open", "/mono/filtered/spent"})
    Mono<String> monoNone(@RequestParam String user) {
        return Mono.just(none(user));
    }

    @GetMapping("/mono/open")
    @RateLimited(key = "#user", max = 1_000_000_000, window = "30d")
    Mono<String> monoOpen(@RequestParam String user) {
        return monoNone(user);
    }

    @GetMapping("/mono/spent")
    @RateLimited(key = "#user", max = 100, window = "30d")
    Mono<String> monoSpent(@RequestParam String user) {
        return monoNone(user);
    }

    /**
     * Puts so many path limits in force, as a refresh would, and returns how many there are then. Some patterns
     * start like the unlimited endpoints and some with a variable, but none matches an endpoint.
     */
    @GetMapping("/patterns")
    String patterns(@RequestParam int count) {
        List<String> shapes = List.of("/api/r%d/**", "/none/r%d", "/mono/r%d/*", "/{tenant}/r%d/{id}");
        Map<String, Object> limits = new HashMap<>();
        for (int i = 0; i < count; i++) {
            String prefix = "limiter.limits.pattern-" + i;
            limits.put(prefix + ".paths", shapes.get(i % shapes.size()).formatted(i));
            limits.put(prefix + ".max", 1);
            limits.put(prefix + ".window", "1h");
        }
        context.getEnvironment().getPropertySources().addFirst(new MapPropertySource("patterns", limits));
        context.getBean("limiterLiveTuning", SmartApplicationListener.class)
                .onApplicationEvent(new ContextRefreshedEvent(context));
        return Long.toString(context.getBean(LimitRegistry.class).all().stream()
                .filter(limit -> limit.settings().name().startsWith("pattern-"))
                .count());
    }

    /** How often a handler's body has run. */
    @GetMapping("/runs")
    String runs() {
        return runs.toString();
    }
}
