package io.limiter.redis;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.RateLimit;
import io.limiter.Window;
import io.limiter.limits.Durations;
import io.limiter.spi.AtomicCounterStrategy;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import io.limiter.support.AtomicStrategies;
import io.limiter.support.SharedRedis;
import java.time.Duration;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Moments that the real clock cannot be made to show. */
class TimelineTest extends AlgorithmContract {

    private static final Duration MINUTE = Duration.ofMinutes(1);
    private static final HandSetClock CLOCK = new HandSetClock();

    @AfterAll
    static void stop() {
        CLOCK.close();
    }

    @Override
    AtomicCounterStrategy strategy() {
        return CLOCK.strategy();
    }

    @Override
    void at(long millis) {
        CLOCK.set(HandSetClock.START + millis * 1000);
    }

    // A count and its window's end outgrow a Redis integer at 922,337.
    @ParameterizedTest
    @ValueSource(longs = {899_997, 922_334, 9_999_997})
    void aFixedWindowStaysExactWhereItsValueOutgrowsAnInteger(long used) {
        Claim claim = HandSetClock.claim("fixed-window", used + 6, MINUTE);
        CLOCK.acquire(claim);
        Count large = CLOCK.acquire(claim.withCost(used - 1));
        assertThat(passing(claim, 10)).isEqualTo(6);
        assertThat(SharedRedis.<String>ask(redis -> redis.get(CLOCK.key(claim))))
                .isEqualTo("" + (used + 6) + large.stamp());
        CLOCK.refund(claim.withCost(used - 1), large);
        assertThat(CLOCK.acquire(claim).remaining()).isEqualTo(used - 2);
        assertThat(SharedRedis.<Long>ask(redis -> redis.pttl(CLOCK.key(claim)))).isPositive();
    }

    @AtomicStrategies
    void fivePerSecondFloodedForFourSecondsPassesAboutTwenty(String strategy) {
        Claim claim = HandSetClock.claim(strategy, 5, Duration.ofSeconds(1));
        long passed = 0;
        for (long millis = 0; millis < 4000; millis += 50) {
            at(millis);
            passed += passing(claim, 6);
            if (strategy.equals("sliding-log")) {
                assertThat(SharedRedis.<Long>ask(redis -> redis.llen(CLOCK.key(claim))) - 1)
                        .isLessThanOrEqualTo(5);
            }
        }
        assertThat(passed)
                .isEqualTo(Map.of("sliding-window", 17L, "token-bucket", 24L).getOrDefault(strategy, 20L));
    }

    /** Redis's clock is years from this JVM's here, so an instance's own clock can play no part. */
    @Test
    void aBucketRefillsByRedisClockAlone() {
        Claim claim = HandSetClock.claim("token-bucket", 10, Duration.ofHours(1));
        assertThat(passing(claim, 20)).isEqualTo(10);
        at(359_999);
        assertThat(passing(claim, 2)).isZero();
        at(360_000);
        assertThat(passing(claim, 2)).isOne();
    }

    @AtomicStrategies
    void aClockThatGoesBackFreesNothingAndLocksNobodyOut(String strategy) {
        Claim claim = HandSetClock.claim(strategy, 2, MINUTE);
        at(5000);
        passing(claim, 2);
        at(-5000);
        assertThat(passing(claim, 1)).isZero();
        at(121_000);
        assertThat(passing(claim, 3)).isEqualTo(2);
    }

    @AtomicStrategies
    void aClockThatGoesFarBackRefusesNobodyWhoIsUnderTheLimit(String strategy) {
        Claim claim = HandSetClock.claim(strategy, 5, Duration.ofSeconds(1));
        for (long millis = 0; millis < 10_000; millis += 500) {
            at(millis < 3000 ? millis : millis - 600_000);
            assertThat(passing(claim, 1)).as("at %d", millis).isOne();
        }
    }

    @AtomicStrategies
    void aRunningPenaltyStandsAgainstAnInstanceWithAShorterOne(String strategy) {
        Claim plain = HandSetClock.claim(strategy, 1, Duration.ofSeconds(1));
        List<Claim> claims = Stream.of(Duration.ofHours(1), Duration.ofSeconds(1))
                .map(penalty ->
                        new Claim(plain.limit().toBuilder().penalty(penalty).build(), plain.key(), 1, 1))
                .toList();
        assertThat(passing(claims.get(0), 2)).isOne();
        assertThat(passing(claims.get(1), 1)).isZero();
        at(600_000);
        assertThat(claims).allMatch(claim -> CLOCK.acquire(claim).retryMillis() == 3_000_000);
    }

    @Test
    void aRefundFromDeepInALogComesBackAtOnceAndNeverOvershoots() {
        Claim claim = HandSetClock.claim("sliding-log", 300, MINUTE);
        List<Count> grants = IntStream.range(0, 300)
                .mapToObj(i -> {
                    at(i);
                    return CLOCK.acquire(claim);
                })
                .toList();
        CLOCK.refund(claim, grants.get(10));
        assertThat(remaining(claim)).isOne();
        at(60_004);
        assertThat(remaining(claim)).isBetween(5L, 6L);
        at(60_010);
        assertThat(remaining(claim)).isEqualTo(11);
    }

    @Test
    void aLogStaysExactWhenItsRunningTotalWraps() {
        Claim claim = HandSetClock.claim("sliding-log", RateLimit.MOST_PERMITS, MINUTE)
                .withCost(499_999_999_999_999L);
        CLOCK.acquire(claim);
        for (int i = 1; i < 40; i++) {
            at(i * 30_000L);
            assertThat(CLOCK.acquire(claim).remaining()).isEqualTo(2);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"calendar-day", "calendar-month"})
    void aCalendarWindowEndsAtMidnightInItsZone(String text) {
        Window window = Durations.window(text, ZoneId.of("Asia/Kathmandu"));
        long now = System.currentTimeMillis();
        long end = window.endMillis(window.endMillis(now));
        Claim claim = new Claim(RateLimit.builder("l").max(2).window(window).build(), "k", 2, 1);
        CLOCK.set((end - 1) * 1000);
        assertThat(passing(claim, 3)).isEqualTo(2);
        assertThat(CLOCK.acquire(claim).retryMillis()).isOne();
        CLOCK.set(end * 1000);
        assertThat(passing(claim, 3)).isEqualTo(2);
    }

    /** Every later release must read these. */
    @ParameterizedTest
    @CsvSource({
        "fixed-window, f1m, 3<ms+60000>",
        "sliding-window, w1m, <ms+60000>:0:3",
        "token-bucket, t1m, 3<us+0>",
        "sliding-log, l1m, <us+-1>:0 <us+0>:3"
    })
    void theStoredFormatIsFixed(String strategy, String tag, String template) {
        String value = Pattern.compile("<(ms|us)\\+(-?\\d+)>")
                .matcher(template)
                .replaceAll(time -> Long.toString(
                        HandSetClock.START / (time.group(1).equals("ms") ? 1000 : 1) + Long.parseLong(time.group(2))));
        Claim written = HandSetClock.claim(strategy, 5, MINUTE).withCost(3);
        CLOCK.acquire(written);
        String key = CLOCK.key(written);
        assertThat(key).matches("limiter:clock-\\w+:l:" + tag + ":\\{" + written.key() + "}");
        assertThat(SharedRedis.<String>ask(
                        redis -> tag.equals("l1m") ? String.join(" ", redis.lrange(key, 0, -1)) : redis.get(key)))
                .isEqualTo(value);

        Claim read = HandSetClock.claim(strategy, 5, MINUTE);
        SharedRedis.ask(redis ->
                tag.equals("l1m") ? redis.rpush(CLOCK.key(read), value.split(" ")) : redis.set(CLOCK.key(read), value));
        assertThat(remaining(read)).isEqualTo(2);
    }
}
