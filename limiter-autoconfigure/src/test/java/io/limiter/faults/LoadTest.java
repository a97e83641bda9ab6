package io.limiter.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Decision;
import io.limiter.RateLimit;
import io.limiter.RateLimiter;
import io.limiter.autoconfigure.LimiterAutoConfiguration;
import io.limiter.support.App;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.autoconfigure.data.redis.RedisAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

class LoadTest {

    private static final int KEYS = Integer.getInteger("flood.keys", 600_000);

    @Test
    void saturatedCoresAreNoOutage() {
        try (RedisProcess redis = RedisProcess.started();
                App app = App.with().redis(redis.port()).start()) {
            String limit = app.define("fixed-window", 20_000, Invariants.HOUR);
            int burners = 4 * Runtime.getRuntime().availableProcessors();
            CountDownLatch callers = new CountDownLatch(100);
            Map<Decision.Outcome, Integer> outcomes = new ConcurrentHashMap<>();
            Tests.race(100 + burners, i -> {
                while (i >= 100 && callers.getCount() > 0) {
                    Thread.onSpinWait();
                }
                if (i < 100) {
                    try {
                        IntStream.range(0, 300)
                                .forEach(_ -> outcomes.merge(
                                        app.limiter().tryAcquire(limit, "k").outcome(), 1, Integer::sum));
                    } finally {
                        callers.countDown();
                    }
                }
                return i;
            });
            assertThat(outcomes).isEqualTo(Map.of(Decision.Outcome.ALLOWED, 20_000, Decision.Outcome.REFUSED, 10_000));
        }
    }

    @Test
    void aBacklogIsTurnedAwayAndNeverCountedInMemory() {
        try (RedisProcess redis = RedisProcess.started();
                App app = App.with().redis(redis.port()).start()) {
            String limit = app.define("fixed-window", 1, Invariants.HOUR);
            List<CompletableFuture<Boolean>> calls = IntStream.range(0, 400_000)
                    .mapToObj(i -> app.limiter()
                            .tryAcquireAsync(limit, i % 200_000)
                            .handle((decision, turnedAway) ->
                                    turnedAway == null && decision.outcome() == Decision.Outcome.OUTAGE))
                    .toList();
            assertThat(calls.stream().filter(CompletableFuture::join).count()).isZero();
            assertThat(app.faults()).allMatch(fault -> fault.contains("has more calls than"));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    @Timeout(value = 20, unit = TimeUnit.MINUTES)
    void aFloodOfKeysFitsASmallHeapAndFreesNoExhaustedKey(boolean redisUp) throws Exception {
        try (RedisProcess redis = redisUp ? RedisProcess.started() : new RedisProcess()) {
            Process flood = new ProcessBuilder(
                            ProcessHandle.current().info().command().orElseThrow(),
                            "-Xmx128m",
                            "-XX:+ExitOnOutOfMemoryError",
                            "-cp",
                            System.getProperty("java.class.path"),
                            Flood.class.getName(),
                            "--spring.data.redis.host=127.0.0.1",
                            "--spring.data.redis.port=" + redis.port(),
                            "--keys=" + KEYS)
                    .redirectErrorStream(true)
                    .start();
            String output = new String(flood.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
            assertThat(flood.waitFor()).as(output).isZero();
            List<Integer> megabytes = Pattern.compile("heap (\\d+)")
                    .matcher(output)
                    .results()
                    .map(match -> Integer.valueOf(match.group(1)))
                    .toList();
            System.out.println(
                    KEYS + " keys, Redis " + (redisUp ? "up" : "down") + ": heap MB after each fifth " + megabytes);
            assertThat(megabytes).hasSize(5);
            assertThat(megabytes.get(4)).isLessThanOrEqualTo(megabytes.get(1) + 4);
            assertThat(output).contains("victim allowed false", "newcomer allowed true");
        }
    }

    /** Exhausts one key, then each of very many others, and reports the live heap on the way. */
    @ImportAutoConfiguration({RedisAutoConfiguration.class, LimiterAutoConfiguration.class})
    static class Flood {

        public static void main(String[] arguments) {
            try (ConfigurableApplicationContext context = new SpringApplicationBuilder(Flood.class)
                    .web(WebApplicationType.NONE)
                    .run(arguments)) {
                RateLimiter limiter = context.getBean(RateLimiter.class);
                limiter.define(RateLimit.builder("flood")
                        .max(1)
                        .window(Invariants.HOUR)
                        .build());
                limiter.tryAcquire("flood", "victim");
                int batches = context.getEnvironment().getRequiredProperty("keys", Integer.class) / 2000;
                for (int batch = 0; batch < batches; batch++) {
                    CompletableFuture.allOf(IntStream.range(batch * 2000, batch * 2000 + 2000)
                                    .mapToObj(key -> limiter.tryAcquireAsync("flood", new UUID(key, key)))
                                    .toArray(CompletableFuture[]::new))
                            .join();
                    if ((batch + 1) % (batches / 5) == 0) {
                        System.gc();
                        System.out.println("heap "
                                + (ManagementFactory.getMemoryMXBean()
                                                .getHeapMemoryUsage()
                                                .getUsed()
                                        >> 20));
                    }
                }
                System.out.println("victim allowed "
                        + limiter.tryAcquire("flood", "victim").allowed());
                System.out.println("newcomer allowed "
                        + limiter.tryAcquire("flood", "newcomer").allowed());
            }
        }
    }
}
