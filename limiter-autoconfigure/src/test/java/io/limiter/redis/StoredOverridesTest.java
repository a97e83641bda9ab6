package io.limiter.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.limiter.RateLimitOverrides;
import io.limiter.RateLimiterUnavailableException;
import io.limiter.support.App;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/** Overrides in a Redis that is full of them, that fails, or that withholds rights. */
@ExtendWith(OutputCaptureExtension.class)
class StoredOverridesTest {

    private static final Duration HOUR = Duration.ofHours(1);
    private static final String HASH = "limiter:shop:overrides:{~}";
    private static final String TODAYS_RIGHTS = "+eval +evalsha +time +mget +set +incrby +pttl +del";

    private final RedisProcess redis = RedisProcess.started();

    @AfterEach
    void stop() {
        redis.close();
    }

    private App.Builder shop() {
        return App.with()
                .redis(redis.port())
                .set(
                        "spring.application.name=shop",
                        "limiter.limits.api.programmatic=true",
                        "limiter.limits.api.strategy=fixed-window",
                        "limiter.limits.api.max=1",
                        "limiter.limits.api.window=1h");
    }

    private static RateLimitOverrides overrides(App app) {
        return app.bean(RateLimitOverrides.class);
    }

    private long calls(String command) {
        return Pattern.compile("cmdstat_" + command + ":calls=(\\d+)")
                .matcher(redis.ask(admin -> admin.info("commandstats")))
                .results()
                .mapToLong(match -> Long.parseLong(match.group(1)))
                .sum();
    }

    private void awaitPolls(String command) {
        long before = calls(command);
        Tests.until(() -> calls(command) >= before + 3);
    }

    private void grant(String rights) {
        redis.ask(admin -> admin.aclSetUser("app", ("on >secret ~limiter:* " + rights).split(" ")));
    }

    @Test
    void aHundredThousandAreReadOnceAndLeaveNoRoomForAnother() {
        try (App one = shop().set("limiter.timeout=20s").start()) {
            overrides(one).set("api", 0, 5, HOUR);
            long end = System.currentTimeMillis() + HOUR.toMillis();
            List<String> targets = IntStream.range(1, RateLimitOverrides.MOST_OVERRIDES)
                    .mapToObj(key -> "api " + key)
                    .toList();
            redis.ask(admin ->
                    admin.hset(HASH, targets.stream().collect(Collectors.toMap(each -> each, _ -> "5 " + end))));
            redis.ask(admin -> admin.zadd(
                    HASH + ":ends", targets.stream().collect(Collectors.toMap(each -> each, _ -> (double) end))));
            try (App two = one.twin()) {
                assertThat(overrides(two).list()).hasSize(RateLimitOverrides.MOST_OVERRIDES);
                assertThatThrownBy(() -> overrides(two).set("api", "more", 9, HOUR))
                        .isInstanceOf(IllegalArgumentException.class)
                        .hasMessageContaining("100000 overrides");
                assertThat(two.limiter().peek("api", "more").max()).isOne();

                long scans = calls("hscan");
                overrides(one).set("api", 7, 9, Duration.ofMillis(1));
                Tests.until(() -> two.limiter().peek("api", 7).max() == 1);
                overrides(one).set("api", "more", 9, HOUR);
                Tests.until(() -> two.limiter().peek("api", "more").max() == 9);
                assertThat(calls("hscan")).isEqualTo(scans);
                assertThat(redis.<Long>ask(admin -> admin.pttl(HASH))).isBetween(1L, HOUR.toMillis() + 1000);
                assertThat(redis.<Long>ask(admin -> admin.pttl(HASH + ":ends"))).isPositive();
            }
        }
    }

    @Test
    void anInstanceThatTheLogOfChangesHasLeftBehindReadsAllAgain() {
        try (App one = shop().set("limiter.timeout=20s").start();
                App two = one.twin()) {
            overrides(one).set("api", "old", 0, HOUR);
            Tests.until(() -> overrides(two).list().size() == 1);
            two.context().stop();
            overrides(one).remove("api", "old");
            overrides(one).set("api", "new", 0, HOUR);
            redis.ask(admin -> admin.hset(HASH, "~1", "10001 1 api other 1 1"));
            two.context().start();
            assertThat(overrides(two).list())
                    .singleElement()
                    .extracting(each -> each.key().text())
                    .isEqualTo("new");
        }
    }

    @Test
    void theyHoldThroughAnOutageAndAWriteThatFailedIsNotAppliedLater() {
        try (App app = shop().start();
                App second = app.twin();
                App third = app.twin("limiter.limits.api.on-outage=allow")) {
            List<App> all = List.of(app, second, third);
            overrides(app).set("api", "ann", 5, HOUR);
            overrides(app).set("api", "bob", 0, HOUR);
            overrides(app).set("api", "brief", 0, Duration.ofSeconds(3));
            Tests.until(
                    () -> all.stream().allMatch(each -> overrides(each).list().size() == 3));
            redis.freeze();
            assertThatThrownBy(() -> overrides(app).set("api", "eve", 0, HOUR))
                    .isInstanceOf(RateLimiterUnavailableException.class);
            assertThat(all.stream().map(each -> each.allowed("api", "ann", 9))).containsExactly(5, 5, 9);
            assertThat(all).allMatch(each -> each.allowed("api", "bob", 9) == 0);
            all.forEach(each -> Tests.until(() -> each.allowed("api", "brief", 1) == 1));
            redis.thaw();
            Tests.until(() -> app.faults().isEmpty());
            assertThat(redis.<String>ask(admin -> admin.hget(HASH, "api eve"))).isNull();
        }
    }

    @Test
    void aRedisThatRestartsEmptyGetsThemBackButOneThatIsFlushedDoesNot(CapturedOutput output) {
        try (App app = shop().start()) {
            overrides(app).set("api", "bob", 0, HOUR);
            redis.kill();
            Tests.until(() -> !app.faults().isEmpty());
            redis.start();
            Tests.until(() -> output.getAll().contains("wrote back the 1"));
            try (App late = app.twin()) {
                assertThat(late.limiter().tryAcquire("api", "bob").retryAfter()).isBetween(HOUR.minusMinutes(2), HOUR);
            }
            awaitPolls("hget");
            redis.ask(admin -> admin.flushAll());
            Tests.until(() -> overrides(app).list().isEmpty());
            assertThat(output.getAll()).contains("were deleted from Redis");
        }
    }

    @Test
    void theRightsOfAStrategyAreEnoughUntilThereIsAnOverride(CapturedOutput output) {
        grant(TODAYS_RIGHTS);
        try (App admin = shop().set("limiter.timeout=20s").start();
                App app = admin.twin("spring.data.redis.username=app", "spring.data.redis.password=secret")) {
            redis.ask(client -> client.aclLogReset());
            assertThat(app.allowed("api", "k", 2)).isOne();
            awaitPolls("pttl");
            assertThat(redis.<List<?>>ask(client -> client.aclLogBinary())).isEmpty();
            assertThatThrownBy(() -> overrides(app).set("api", "k", 0, HOUR))
                    .hasMessageContaining(OverrideScript.RIGHTS);
            assertThat(redis.<Boolean>ask(client -> client.exists(HASH))).isFalse();
            assertThat(app.faults()).isEmpty();
            assertThat(output.getAll()).doesNotContain("WARN", "ERROR");

            overrides(admin).set("api", "bob", 0, HOUR);
            Tests.until(() -> app.faults().toString().contains("overrides that this instance cannot read"));
            grant(OverrideScript.RIGHTS);
            Tests.until(() -> app.faults().isEmpty());
            assertThat(app.allowed("api", "bob", 1)).isZero();
            assertThat(overrides(app).remove("api", "bob")).isTrue();
        }
    }
}
