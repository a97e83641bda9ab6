package io.limiter.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.limiter.Decision;
import io.limiter.InvalidCallException;
import io.limiter.RateLimit;
import io.limiter.RateLimiter;
import io.limiter.support.AllStrategies;
import io.limiter.support.App;
import io.limiter.support.AtomicStrategies;
import io.limiter.support.SharedRedis;
import io.limiter.support.Tests;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What every strategy promises, over two instances and a real Redis. */
class StrategyContractTest {

    /** So long that nothing refills, and that an aligned window turns during a test about once a decade. */
    private static final Duration LONG = Duration.ofDays(3000);

    private static App one;
    private static App two;

    @BeforeAll
    static void start() {
        one = App.with().set("limiter.refusal-cache.ttl=0").start();
        two = one.twin("spring.data.redis.client-type=jedis");
    }

    @AfterAll
    static void stop() {
        one.close();
        two.close();
    }

    private static String onBoth(String strategy, long max, Duration window) {
        String limit = one.define(strategy, max, window);
        two.limiter().define(one.limiter().limit(limit));
        return limit;
    }

    @AllStrategies
    void countsDownAndThenRefusesEachKeyApart(String strategy) {
        String limit = one.define(strategy, 3, LONG);
        List<Decision> decisions = Stream.generate(() -> one.limiter().tryAcquire(limit, "a"))
                .limit(4)
                .toList();
        assertThat(decisions).extracting(Decision::allowed).containsExactly(true, true, true, false);
        assertThat(decisions).extracting(Decision::remaining).containsExactly(2L, 1L, 0L, 0L);
        assertThat(decisions.get(2).retryAfter()).isZero();
        assertThat(decisions.get(3).retryAfter()).isPositive().isLessThanOrEqualTo(LONG.multipliedBy(2));
        assertThat(one.allowed(limit, "b", 4)).isEqualTo(3);
    }

    @AllStrategies
    void racingCallsOverTwoInstancesPassExactlyMaxTimes(String strategy) {
        String limit = onBoth(strategy, 5, LONG);
        assertThat(Tests.count(
                        1000,
                        i -> (i % 2 == 0 ? one : two)
                                .limiter()
                                .tryAcquire(limit, "k")
                                .allowed()))
                .isEqualTo(5);
    }

    @AllStrategies
    void callsOfOneInstantAreEachCounted(String strategy) {
        String limit = one.define(strategy, 10, LONG);
        List<CompletableFuture<Decision>> calls = Stream.generate(
                        () -> one.limiter().tryAcquireAsync(limit, "k"))
                .limit(50)
                .toList();
        assertThat(calls.stream().map(CompletableFuture::join).filter(Decision::allowed))
                .hasSize(10);
    }

    @AllStrategies
    void aRefusedCallGivesALostTtlBack(String strategy) {
        String limit = one.define(strategy, 1, LONG);
        one.allowed(limit, "k", 1);
        String key = one.keys(limit).iterator().next();
        // The caller of ttl-repair does not wait for the expiry to be set.
        Tests.until(() -> SharedRedis.<Long>ask(redis -> redis.persist(key)) == 1);
        assertThat(one.allowed(limit, "k", 1)).isZero();
        Tests.until(() -> SharedRedis.<Long>ask(redis -> redis.pttl(key)) > 0);
    }

    @AllStrategies
    void aKeyThatHoldsSomethingElseIsRepaired(String strategy) {
        String limit = one.define(strategy, 2, LONG);
        one.allowed(limit, "k", 1);
        String key = one.keys(limit).iterator().next();
        List<Function<redis.clients.jedis.Jedis, Object>> vandals = List.of(
                redis -> redis.set(key, "nan"),
                redis -> redis.set(key, "-7"),
                redis -> redis.set(key, "9".repeat(40)),
                redis -> redis.hset(key, "a", "b"),
                redis -> redis.rpush(key, "x", "y"),
                redis -> redis.rpush(key, "1:1"));
        for (Function<redis.clients.jedis.Jedis, Object> vandal : vandals) {
            SharedRedis.ask(redis -> redis.del(key));
            SharedRedis.ask(vandal);
            assertThat(one.limiter().tryAcquire(limit, "k").outcome()).isEqualTo(Decision.Outcome.ALLOWED);
            assertThat(one.allowed(limit, "k", 3)).isOne();
            assertThat(SharedRedis.<Long>ask(redis -> redis.pttl(key))).isPositive();
        }
    }

    @AllStrategies
    void idleKeysVanish(String strategy) {
        String limit = one.define(strategy, 5, Duration.ofSeconds(1));
        IntStream.range(0, 1000)
                .mapToObj(i -> one.limiter().tryAcquireAsync(limit, i))
                .toList()
                .forEach(CompletableFuture::join);
        long last = SharedRedis.now();
        assertThat(one.keys(limit)).isNotEmpty();
        Tests.until(() -> SharedRedis.now() > last + 3000 || one.keys(limit).isEmpty());
        assertThat(one.keys(limit)).isEmpty();
    }

    @AllStrategies
    void aFloodDoesNotKeepTheWindowShut(String strategy) {
        String limit = one.define(strategy, 5, Duration.ofMillis(250));
        long start = System.currentTimeMillis();
        AtomicInteger passed = new AtomicInteger();
        Tests.until(() -> passed.addAndGet(one.allowed(limit, "k", 10)) >= 20);
        long windows = (System.currentTimeMillis() - start) / 250;
        assertThat((long) passed.get()).isLessThanOrEqualTo(5 * (windows + 2));
    }

    @AllStrategies
    void aRetryAfterTheNamedWaitPasses(String strategy) {
        String limit = one.define(strategy, 1, Duration.ofMillis(300));
        Decision refusal = Stream.generate(() -> one.limiter().tryAcquire(limit, "k"))
                .limit(10)
                .filter(decision -> !decision.allowed())
                .findFirst()
                .orElseThrow();
        Tests.untilClock(System.currentTimeMillis() + refusal.retryAfter().toMillis() + 1);
        assertThat(one.allowed(limit, "k", 1)).isOne();
    }

    @AllStrategies
    void aChangedMaxAppliesToLiveCounters(String strategy) {
        String limit = one.define(strategy, 5, LONG);
        assertThat(one.allowed(limit, "k", 5)).isEqualTo(5);
        two.limiter().define(one.limiter().limit(limit).toBuilder().max(10).build());
        assertThat(two.allowed(limit, "k", 8)).isEqualTo(5);
    }

    @AllStrategies
    void aChangedWindowOrStrategyStartsAFreshCounter(String strategy) {
        String limit = one.define(strategy, 1, LONG);
        assertThat(one.allowed(limit, "k", 2)).isOne();
        RateLimit before = one.limiter().limit(limit);
        two.limiter().define(before.toBuilder().window(Duration.ofSeconds(10)).build());
        assertThat(two.allowed(limit, "k", 1)).isOne();
        two.limiter()
                .define(before.toBuilder()
                        .strategy(strategy.equals("ttl-repair") ? "fixed-window" : "ttl-repair")
                        .build());
        assertThat(two.allowed(limit, "k", 2)).isOne();
    }

    @AllStrategies
    void edgeCostsAddNoPermits(String strategy) {
        RateLimiter limiter = one.limiter();
        String closed = one.define(strategy, 0, LONG);
        assertThat(limiter.tryAcquire(closed, "k").retryAfter()).isEqualTo(Decision.NEVER);
        assertThat(limiter.tryAcquire(closed, "k", 0).allowed()).isFalse();

        String limit = one.define(strategy, 5, LONG);
        Decision tooDear = limiter.tryAcquire(limit, "k", Long.MAX_VALUE);
        assertThat(tooDear.allowed()).isFalse();
        assertThat(tooDear.retryAfter()).isEqualTo(Decision.NEVER);
        assertThat(tooDear.remaining()).isEqualTo(5);
        assertThat(one.keys(limit)).isEmpty();
        assertThat(limiter.tryAcquire(limit, "k", 5).allowed()).isTrue();
        assertThat(limiter.tryAcquire(limit, "k", 0).allowed()).isTrue();
        assertThatThrownBy(() -> limiter.tryAcquire(limit, "k", -1))
                .isInstanceOf(InvalidCallException.class)
                .hasMessageContaining(limit);
        assertThat(one.allowed(limit, "k", 1)).isZero();
    }

    @AllStrategies
    void peekTakesNothingAndResetGivesAllBack(String strategy) {
        String limit = onBoth(strategy, 2, LONG);
        assertThat(one.limiter().peek(limit, "k").remaining()).isEqualTo(2);
        assertThat(one.allowed(limit, "k", 2)).isEqualTo(2);
        Decision empty = two.limiter().peek(limit, "k");
        assertThat(empty.allowed()).isFalse();
        assertThat(empty.retryAfter()).isPositive();
        two.limiter().reset(limit, "k");
        assertThat(one.allowed(limit, "k", 3)).isEqualTo(2);
    }

    @AllStrategies
    void usageSurvivesAChangeOfPlan(String strategy) {
        String limit = one.define(strategy, 2, LONG, more -> more.plans(Map.of("pro", 5L)));
        assertThat(one.limiter().tryAcquire(limit, "k", 2, "unheard-of").remaining())
                .isZero();
        assertThat(one.limiter().tryAcquire(limit, "k", 1, "PRO").remaining()).isEqualTo(2);
        assertThat(one.limiter().tryAcquire(limit, "k", 1, null).allowed()).isFalse();
    }

    @AllStrategies
    void theLongestKeyStaysUnder200Bytes(String strategy) {
        try (App app = App.with()
                .set("spring.application.name=" + "a".repeat(300), "limiter.key-prefix=" + "p".repeat(32))
                .start()) {
            String limit = UUID.randomUUID() + "n".repeat(300);
            app.limiter()
                    .define(RateLimit.builder(limit)
                            .max(1)
                            .window(LONG.plusMillis(1))
                            .strategy(strategy)
                            .build());
            assertThat(app.allowed(limit, "{é}".repeat(350_000), 2) + app.allowed(limit, "k".repeat(60), 2))
                    .isEqualTo(2);
            Set<String> keys = SharedRedis.ask(redis -> redis.keys("ppp*" + limit.substring(0, 20) + "*"));
            assertThat(keys)
                    .hasSize(2)
                    .allSatisfy(key -> assertThat(key.getBytes(StandardCharsets.UTF_8).length)
                            .isLessThan(200));
        }
    }

    @AtomicStrategies
    void aRefusalCostsNothingAndARefundComesOnce(String strategy) {
        String limit = one.define(strategy, 5, LONG);
        Decision first = one.limiter().tryAcquire(limit, "k", 2);
        one.limiter().tryAcquire(limit, "k", 2);
        Decision refused = one.limiter().tryAcquire(limit, "k", 2);
        assertThat(refused.remaining()).isOne();
        Stream.of(first, first, refused).forEach(one.limiter()::refund);
        assertThat(one.allowed(limit, "k", 5)).isEqualTo(3);
    }

    @AtomicStrategies
    void aPenaltyOutlastsTheWindowAndIsNotExtended(String strategy) {
        String limit = one.define(strategy, 1, Duration.ofMillis(50), more -> more.penalty(Duration.ofHours(1)));
        Tests.until(() -> one.allowed(limit, "k", 5) < 5);
        String key = one.keys(limit).stream()
                .filter(name -> name.endsWith(":p"))
                .findFirst()
                .orElseThrow();
        String ends = SharedRedis.ask(redis -> redis.get(key));
        Tests.until(() -> one.keys(limit).size() == 1);
        SharedRedis.ask(redis -> redis.persist(key));
        assertThat(one.limiter().tryAcquire(limit, "k").retryAfter())
                .isBetween(Duration.ofMinutes(58), Duration.ofHours(1));
        assertThat(SharedRedis.<String>ask(redis -> redis.get(key))).isEqualTo(ends);
        assertThat(SharedRedis.<Long>ask(redis -> redis.pttl(key))).isPositive();
        one.limiter().reset(limit, "k");
        assertThat(one.allowed(limit, "k", 1)).isOne();
    }

    @ParameterizedTest
    @ValueSource(strings = {"ttl-repair", "time-bucket"})
    void aPlainStrategyRefusesToRefund(String strategy) {
        Decision decision = one.limiter().tryAcquire(one.define(strategy, 5, LONG), "k");
        assertThatThrownBy(() -> one.limiter().refund(decision)).hasMessageContaining("cannot give permits back");
    }
}
