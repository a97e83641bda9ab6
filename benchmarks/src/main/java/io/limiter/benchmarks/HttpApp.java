package io.limiter.benchmarks;

import io.limiter.RateLimited;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.web.embedded.netty.NettyReactiveWebServerFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

/** The endpoints that wrk calls. {@code /ours} has annotations; Bucket4j's starter filters {@code /peer} by URL. */
@EnableAutoConfiguration
@RestController
class HttpApp {

    private final LongAdder runs = new LongAdder();

    public static void main(String[] arguments) {
        SpringApplication.run(HttpApp.class, arguments);
    }

    @Bean
    static LettuceBuckets buckets(@Value("${spring.data.redis.port}") int port) {
        return new LettuceBuckets(new Redis(List.of(port)));
    }

    @Bean
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    static NettyReactiveWebServerFactory netty() {
        return new NettyReactiveWebServerFactory();
    }

    @GetMapping({"/none", "/peer/open", "/peer/spent"})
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

    @GetMapping("/ours/prefetch")
    @RateLimited(name = "prefetch", key = "#user", max = 1_000_000_000, window = "30d")
    String prefetch(@RequestParam String user) {
        return none(user);
    }

    @GetMapping("/ours/spent")
    @RateLimited(key = "#user", max = 100, window = "30d")
    String spent(@RequestParam String user) {
        return none(user);
    }

    @GetMapping("/mono/none")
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

    /** How often a handler's body has run. */
    @GetMapping("/runs")
    String runs() {
        return runs.toString();
    }
}
