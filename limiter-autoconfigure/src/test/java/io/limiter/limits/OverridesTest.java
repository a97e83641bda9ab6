package io.limiter.limits;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.limiter.Decision;
import io.limiter.InMemoryCounters;
import io.limiter.PermitRequest;
import io.limiter.RateLimit;
import io.limiter.RateLimitOverrides;
import io.limiter.support.AllStrategies;
import io.limiter.support.App;
import io.limiter.support.Tests;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.logging.LogLevel;
import org.springframework.boot.logging.LoggingSystem;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.security.authentication.TestingAuthenticationToken;
import org.springframework.security.core.context.SecurityContextHolder;

/** Overrides through the bean, over three instances and in memory. */
@ExtendWith(OutputCaptureExtension.class)
class OverridesTest {

    private static final Duration HOUR = Duration.ofHours(1);
    private static final Duration AGES = Duration.ofDays(3000);

    private static List<App> instances;
    private static App one;
    private static RateLimitOverrides overrides;

    @BeforeAll
    static void start() {
        one = App.with().set("limiter.refusal-cache.ttl=10m").start();
        instances = List.of(one, one.twin(), one.twin("spring.data.redis.client-type=jedis"));
        overrides = one.bean(RateLimitOverrides.class);
    }

    @AfterAll
    static void stop() {
        instances.forEach(App::close);
    }

    private static String everywhere(String limit) {
        instances.forEach(app -> app.limiter().define(one.limiter().limit(limit)));
        return limit;
    }

    private static void untilMax(String limit, Object key, long max) {
        Tests.until(() -> instances.stream()
                .allMatch(app -> app.limiter().peek(limit, key).max() == max));
    }

    @AllStrategies
    void aRaiseAndABanHoldOnEveryInstanceUntilTheyAreRemoved(String strategy) {
        String limit = everywhere(one.define(strategy, 2, AGES));
        overrides.set(limit, "ann", 7, HOUR);
        overrides.set(limit, "bob", 0, HOUR);
        untilMax(limit, "bob", 0);
        assertThat(instances.stream().map(app -> app.allowed(limit, "ann", 3))).containsExactly(3, 3, 1);
        assertThat(one.allowed(limit, "eve", 3)).isEqualTo(2);
        for (App app : instances) {
            Decision banned = app.limiter().tryAcquire(limit, "bob");
            assertThat(banned.allowed()).isFalse();
            assertThat(banned.retryAfter()).isBetween(HOUR.minusMinutes(2), HOUR.plusSeconds(1));
        }
        assertThat(instances.get(2).bean(RateLimitOverrides.class).remove(limit, "bob"))
                .isTrue();
        assertThat(overrides.remove(limit, "bob")).isFalse();
        untilMax(limit, "bob", 2);
        assertThat(instances.stream().map(app -> app.allowed(limit, "bob", 1))).containsExactly(1, 1, 0);
    }

    @Test
    void theyApplyToCallsInProgressToo() {
        one.limiter()
                .define(RateLimit.builder("running")
                        .strategy("concurrency")
                        .max(1)
                        .build());
        overrides.set("running", "ann", 3, HOUR);
        overrides.set("running", "bob", 0, HOUR);
        assertThat(Stream.of("ann", "bob", "eve").map(key -> one.allowed("running", key, 5)))
                .containsExactly(3, 0, 1);
    }

    @Test
    void aKeysOverrideWinsOverAllAndTheBaseOnlyOverTheConfiguredMax() {
        String limit = one.define("fixed-window", 2, HOUR, more -> more.plans(Map.of("pro", 20L)));
        overrides.set(limit, "ann", 7, HOUR);
        overrides.set(limit, null, 4, AGES);
        assertThat(Stream.of("ann", "bob")
                        .map(key -> PermitRequest.of(limit, key))
                        .flatMap(plain -> Stream.of(plain, plain.withPlan("pro"), plain.withMax(30L)))
                        .map(request -> one.limiter()
                                .acquire(request)
                                .decisions()
                                .get(0)
                                .max()))
                .containsExactly(7L, 7L, 7L, 4L, 20L, 30L);
        assertThat(overrides.list(limit).stream().map(each -> each.key() + " " + each.max()))
                .containsExactly("null 4", "ann 7");
    }

    @Test
    void rememberedRefusalsAndPrefetchedPermitsGiveWay() {
        String limit = one.define("fixed-window", 1, HOUR);
        assertThat(one.allowed(limit, "k", 3)).isOne();
        overrides.set(limit, "k", 3, HOUR);
        assertThat(one.allowed(limit, "k", 5)).isEqualTo(2);

        String busy = one.define("fixed-window", 1_000_000, HOUR, more -> more.prefetch(true));
        assertThat(one.allowed(busy, "k", 5000)).isEqualTo(5000);
        overrides.set(busy, "k", 10, HOUR);
        assertThat(one.allowed(busy, "k", 50)).isZero();
    }

    @Test
    void aNewInstanceHasThemForItsFirstCall() {
        String limit = one.define("fixed-window", 1, HOUR);
        overrides.set(limit, "k", 0, HOUR);
        try (App late = one.twin()) {
            late.limiter().define(one.limiter().limit(limit));
            assertThat(late.allowed(limit, "k", 1)).isZero();
        }
    }

    @Test
    void anOverrideEndsOnTimeEverywhereAndItsKeysExpire() {
        try (App own = App.with().start();
                App other = own.twin()) {
            String limit = own.define("fixed-window", 1, HOUR);
            other.limiter().define(own.limiter().limit(limit));
            Instant end = own.bean(RateLimitOverrides.class)
                    .set(limit, "k", 0, Duration.ofSeconds(2))
                    .expiresAt();
            Tests.until(() -> other.limiter().peek(limit, "k").max() == 0);
            Tests.until(() -> other.limiter().peek(limit, "k").max() == 1);
            assertThat(Instant.now()).isAfter(end.minusMillis(50));
            assertThat(other.bean(RateLimitOverrides.class).list()).isEmpty();
            Tests.until(() -> own.keys("overrides").isEmpty());
        }
    }

    @Test
    void everyListedKeyCanBeRemovedAndEachChangeIsLoggedWithItsUser(CapturedOutput output) {
        String limit = one.define("fixed-window", 1, HOUR);
        List<Object> keys = List.of("a b\nc", "x".repeat(200), List.of("ann", 3), "", "*");
        SecurityContextHolder.getContext().setAuthentication(new TestingAuthenticationToken("root\nFORGED", ""));
        try {
            keys.forEach(key -> overrides.set(limit, key, 0, HOUR));
        } finally {
            SecurityContextHolder.clearContext();
        }
        assertThat(keys).noneMatch(key -> one.limiter().tryAcquire(limit, key).allowed());
        assertThat(one.allowed(limit, "other", 1)).isOne();
        assertThat(overrides.list(limit)).hasSize(5).allMatch(each -> overrides.remove(each.limit(), each.key()));
        assertThat(keys).allMatch(key -> one.limiter().tryAcquire(limit, key).allowed());
        assertThat(output.getAll())
                .containsPattern("key a%20b%0Ac set to max 0 \\(a ban\\) until \\S+, by root%0AFORGED")
                .contains("key (ann,3) removed, by application");
    }

    @Test
    void aMistakeNamesItsCauseAndChangesNothing() {
        String limit = one.define("token-bucket", 1000, Duration.ofDays(1), more -> more.burst(10_000L));
        Map<String, Runnable> mistakes = Map.of(
                "no such limit", () -> overrides.set("nope", "k", 1, HOUR),
                "the max is -1", () -> overrides.set(limit, "k", -1, HOUR),
                "the duration is missing", () -> overrides.set(limit, "k", 1000, null),
                "the duration is PT0S", () -> overrides.set(limit, "k", 1000, Duration.ZERO),
                "to 3650 days", () -> overrides.set(limit, "k", 1000, Duration.ofSeconds(Long.MAX_VALUE)),
                "to refill", () -> overrides.set(limit, "k", 1, HOUR),
                "a map is no key", () -> overrides.set(limit, Map.of(), 1000, HOUR));
        mistakes.forEach((cause, change) -> assertThatThrownBy(change::run)
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(cause));
        assertThat(overrides.list(limit)).isEmpty();
    }

    @Test
    void inMemoryTheyFollowTheTestClockAndAreBounded() {
        try (App app = App.with()
                .set("limiter.store=memory", "logging.level.io.limiter.RateLimitOverrides=warn")
                .start()) {
            RateLimitOverrides local = app.bean(RateLimitOverrides.class);
            String limit = app.define("sliding-log", 1, AGES);
            IntStream.range(0, RateLimitOverrides.MOST_OVERRIDES).forEach(key -> local.set(limit, key, 0, HOUR));
            assertThatThrownBy(() -> local.set(limit, "more", 3, HOUR)).hasMessageContaining("100000 overrides");
            local.set(limit, 1, 3, AGES);
            assertThat(List.of(app.allowed(limit, 1, 5), app.allowed(limit, 2, 5)))
                    .containsExactly(3, 0);

            app.bean(InMemoryCounters.class).advance(HOUR);
            local.set(limit, "more", 3, HOUR);
            assertThat(app.allowed(limit, 2, 5)).isOne();
            assertThat(local.list()).hasSize(2);
        } finally {
            LoggingSystem.get(getClass().getClassLoader())
                    .setLogLevel(RateLimitOverrides.class.getName(), LogLevel.INFO);
        }
    }
}
