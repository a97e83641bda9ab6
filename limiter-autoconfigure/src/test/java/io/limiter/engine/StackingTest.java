package io.limiter.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.limiter.Decision;
import io.limiter.PermitRequest;
import io.limiter.RateLimitExceededException;
import io.limiter.RateLimited;
import io.limiter.spi.AtomicCounterStrategy;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import io.limiter.support.App;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;

class StackingTest {

    private static App app;
    private static Shop shop;

    static class Shop {

        @RateLimited(name = "minute", key = "#user", max = 6, window = "1m")
        @RateLimited(name = "hour", key = "#user", max = 50, window = "1h", strategy = "sliding-log")
        public void search(String user) {}

        @RateLimited(name = "plain-long", key = "#user", max = 50, window = "3000d", strategy = "ttl-repair")
        @RateLimited(name = "plain-short", key = "#user", max = 6, window = "2000d", strategy = "time-bucket")
        public void plain(String user) {}

        @RateLimited(name = "all", key = "#group", max = 20, window = "300d", strategy = "token-bucket")
        @RateLimited(name = "each", key = "#user", max = 3, window = "3000d", strategy = "sliding-window")
        public void mixed(String group, String user) {}

        @RateLimited(name = "mixed-atomic", key = "#user", max = 5, window = "1h")
        @RateLimited(name = "mixed-plain", key = "#user", max = 2, window = "1h", strategy = "ttl-repair")
        public void partlyPlain(String user) {}

        @RateLimited(name = "soon", key = "#user", max = 1, window = "1m")
        @RateLimited(name = "late", key = "#user", max = 1, window = "1h")
        public void both(String user) {}

        @RateLimited(name = "account", key = "#from", max = 3, window = "1h")
        @RateLimited(name = "account", key = "#to")
        public void transfer(String from, String to) {}

        @RateLimited(name = "trial", key = "#user", max = 1, window = "1h")
        @RateLimited(name = "real", key = "#user", max = 3, window = "1h")
        public void shadowed(String user) {}

        @RateLimited(name = "calls", key = "#user", max = 3, window = "1h")
        @RateLimited(name = "tokens", key = "#user", max = 10, window = "1h", cost = "#tokens")
        public void prompt(String user, int tokens) {}
    }

    /** All of these are equal, as two records with the same settings would be. */
    static class EqualStore implements AtomicCounterStrategy {

        final Queue<String> counted = new ConcurrentLinkedQueue<>();

        @Override
        public CompletionStage<Count> acquire(Claim claim) {
            if (claim.cost() > 0) {
                counted.add(claim.limit().name());
            }
            return CompletableFuture.completedFuture(new Count(true, 1, 0, 1000, 0));
        }

        @Override
        public CompletionStage<?> refund(Claim claim, long stamp) {
            return CompletableFuture.completedFuture(null);
        }

        @Override
        public boolean combines(Claim first, Claim second) {
            return true;
        }

        @Override
        public CompletionStage<List<Count>> acquireAll(List<Claim> claims) {
            return CompletableFuture.completedFuture(claims.stream()
                    .map(claim -> acquire(claim).toCompletableFuture().join())
                    .toList());
        }

        @Override
        public boolean equals(Object other) {
            return other instanceof EqualStore;
        }

        @Override
        public int hashCode() {
            return 1;
        }
    }

    static class Stores {
        @Bean
        EqualStore first() {
            return new EqualStore();
        }

        @Bean
        EqualStore second() {
            return new EqualStore();
        }
    }

    @BeforeAll
    static void start() {
        app = App.with(Shop.class, SimpleMeterRegistry.class)
                .set("limiter.limits.trial.shadow=true")
                .start();
        shop = app.bean(Shop.class);
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    private static long remaining(String limit, String key) {
        return app.limiter().peek(limit, key).remaining();
    }

    @Test
    void aRefusalByOneLimitCostsTheOthersNothing() {
        assertThat(Tests.passes(30, () -> shop.search("a"))).isEqualTo(6);
        assertThat(remaining("hour", "a")).isEqualTo(44);
    }

    @Test
    void plainLimitsAreAskedShortestWindowFirst() {
        assertThat(Tests.passes(30, () -> shop.plain("a"))).isEqualTo(6);
        assertThat(remaining("plain-long", "a")).isEqualTo(44);
    }

    @Test
    void anAtomicLimitIsGivenBackWhenAPlainOneRefuses() {
        assertThat(Tests.passes(9, () -> shop.partlyPlain("a"))).isEqualTo(2);
        assertThat(remaining("mixed-atomic", "a")).isEqualTo(3);
    }

    @Test
    void mixedStrategiesAndKeysAreAllOrNothingUnderRace() {
        assertThat(Tests.count(400, i -> Tests.passes(() -> shop.mixed("g", "u" + i % 10))))
                .isEqualTo(20);
        assertThat(IntStream.range(0, 10)
                        .mapToLong(i -> 3 - remaining("each", "u" + i))
                        .sum())
                .isEqualTo(20);
    }

    @Test
    void aStackIsOneScriptCall() {
        try (RedisProcess redis = RedisProcess.started();
                App own = App.with(Shop.class)
                        .redis(redis.port())
                        .set("limiter.timeout=20s")
                        .start()) {
            own.bean(Shop.class).mixed("g", "u");
            redis.ask(client -> client.configResetStat());
            own.bean(Shop.class).mixed("g", "u");
            assertThat(redis.<String>ask(client -> client.info("commandstats")))
                    .contains("cmdstat_evalsha:calls=1,")
                    .doesNotContain("cmdstat_eval:");
        }
    }

    @Test
    void twoStrategiesThatAreEqualEachCountTheirOwnLimit() {
        try (App own = App.with(Stores.class).start()) {
            String first = own.define("first", 5, Duration.ofHours(1));
            String second = own.define("second", 5, Duration.ofHours(1));
            own.limiter().acquire(PermitRequest.of(first, "k"), PermitRequest.of(second, "k"));
            assertThat(own.context().getBeansOfType(EqualStore.class).values())
                    .map(store -> List.copyOf(store.counted))
                    .containsExactlyInAnyOrder(List.of(first), List.of(second));
        }
    }

    @Test
    void theRefusalNamesTheLongestWaitFromRedisAndFromMemory() {
        shop.both("a");
        for (int i = 0; i < 3; i++) {
            Decision refusal = ((RateLimitExceededException) catchThrowable(() -> shop.both("a"))).decision();
            assertThat(refusal.limit().name()).isEqualTo("late");
            assertThat(refusal.retryAfter()).isGreaterThan(Duration.ofMinutes(50));
        }
    }

    @Test
    void oneCallChargesOneCounterOnce() {
        assertThat(Tests.passes(5, () -> shop.transfer("same", "same"))).isEqualTo(3);
        shop.transfer("x", "y");
        assertThat(List.of(remaining("account", "x"), remaining("account", "y")))
                .containsOnly(2L);
    }

    @Test
    void aShadowLimitReportsAndStopsNothing() {
        assertThat(Tests.passes(5, () -> shop.shadowed("a"))).isEqualTo(3);
        assertThat(app.bean(MeterRegistry.class)
                        .get("limiter.decisions")
                        .tags("limit", "trial", "outcome", "shadow")
                        .counter()
                        .count())
                .isEqualTo(2);
    }

    @Test
    void aCostAboveOneMaxChargesNoOtherLimit() {
        assertThat(Tests.passes(() -> shop.prompt("a", 11))).isFalse();
        assertThat(remaining("calls", "a")).isEqualTo(3);
    }
}
