package io.limiter.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.limiter.Acquisition;
import io.limiter.Charge;
import io.limiter.Decision;
import io.limiter.InMemoryCounters;
import io.limiter.InvalidCallException;
import io.limiter.PermitRequest;
import io.limiter.support.App;
import io.limiter.support.AtomicStrategies;
import io.limiter.support.RedisProcess;
import io.limiter.support.SharedRedis;
import io.limiter.support.Tests;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Estimates that are replaced by real costs, over two instances of one Redis and in memory. */
class SettlingTest {

    private static final Duration LONG = Duration.ofDays(3000);

    private static App app;
    private static App twin;
    private static App memory;

    @BeforeAll
    static void start() {
        app = App.with().set("limiter.refusal-cache.ttl=1s").start();
        twin = app.twin();
        memory = App.with().set("limiter.store=memory").start();
    }

    @AfterAll
    static void stop() {
        List.of(app, twin, memory).forEach(App::close);
    }

    private static long remaining(App on, String limit) {
        return on.limiter().peek(limit, "k").remaining();
    }

    private static Acquisition estimate(App on, String limit, long cost) {
        return on.limiter().acquire(PermitRequest.of(limit, "k").withCost(cost));
    }

    @AtomicStrategies
    void ofSixCallsThatEachProveToCost600TwoPassALimitOf1000(String strategy) {
        for (App on : List.of(app, memory)) {
            String limit = on.define(strategy, 1000, LONG);
            List<Boolean> passed = new ArrayList<>();
            for (int i = 0; i < 6; i++) {
                try (Acquisition call = estimate(on, limit, 1)) {
                    passed.add(call.allowed());
                    call.settle(limit, 600);
                }
            }

            assertThat(passed).containsExactly(true, true, false, false, false, false);
        }
    }

    @AtomicStrategies
    void onlyTheFirstSettlementCountsAndARefundReturnsTheRealCost(String strategy) {
        for (App on : List.of(app, memory)) {
            for (long actual : new long[] {0, 30, 100, 450, 5000}) {
                String limit = on.define(strategy, 1000, LONG);
                on.limiter().tryAcquire(limit, "k", 7);
                Decision decision = on.limiter().tryAcquire(limit, "k", 100);

                Tests.race(4, _ -> on.limiter().settleAsync(decision, actual).join());
                on.limiter().settle(decision, 900);
                assertThat(remaining(on, limit)).isEqualTo(Math.max(0, 993 - actual));

                on.limiter().refund(decision);
                on.limiter().refund(decision);
                assertThat(remaining(on, limit)).isEqualTo(993);
            }
        }
    }

    @AtomicStrategies
    void aDebtIsInRedisWhereAnotherInstanceFindsIt(String strategy) {
        String limit = app.define(strategy, 1000, LONG);
        twin.limiter().define(app.limiter().limit(limit));

        app.limiter().settle(app.limiter().tryAcquire(limit, "k", 0), 1500);

        assertThat(twin.limiter().tryAcquire(limit, "k").allowed()).isFalse();
        assertThat(app.keys(limit)).singleElement().matches(key -> SharedRedis.ask(redis -> redis.pttl(key)) > 0);
    }

    @AtomicStrategies
    void aRememberedRefusalDoesNotHideACredit(String strategy) {
        String limit = app.define(strategy, 1000, LONG);
        Decision first = app.limiter().tryAcquire(limit, "k", 900);
        assertThat(app.limiter().tryAcquire(limit, "k", 900).allowed()).isFalse();

        app.limiter().settleAsync(first, 50);

        assertThat(app.limiter().tryAcquire(limit, "k", 900).allowed()).isTrue();
    }

    @Test
    void aBucketsDebtIsRefilledBeforeAnythingPasses() {
        String limit = memory.define("token-bucket", 1000, Duration.ofHours(1));
        memory.limiter().settle(memory.limiter().tryAcquire(limit, "k"), 3000);

        memory.bean(InMemoryCounters.class).advance(Duration.ofMinutes(119));
        assertThat(memory.allowed(limit, "k", 1)).isZero();
        memory.bean(InMemoryCounters.class).advance(Duration.ofMinutes(2));
        assertThat(memory.allowed(limit, "k", 1)).isOne();
    }

    @Test
    void aBucketThatHasRefilledTheRealCostIsFullAfterTheCredit() {
        String limit = memory.define("token-bucket", 1000, Duration.ofHours(10));
        Decision decision = memory.limiter().tryAcquire(limit, "k", 1000);
        memory.bean(InMemoryCounters.class).advance(Duration.ofHours(3));

        memory.limiter().settle(decision, 200);

        assertThat(remaining(memory, limit)).isEqualTo(1000);
    }

    @ParameterizedTest
    @CsvSource({"ON_SUCCESS, true, 400", "ON_SUCCESS, false, 1000", "ON_FAILURE, true, 1000", "ON_FAILURE, false, 400"})
    void theChargeAppliesToTheRealCost(Charge charge, boolean success, long remaining) {
        for (long estimate : new long[] {100, 900}) {
            String limit = app.define("fixed-window", 1000, LONG, more -> more.charge(charge));
            try (Acquisition call = estimate(app, limit, estimate)) {
                call.settle(limit, 600);
                if (success) {
                    call.succeeded();
                }
            }

            assertThat(remaining(app, limit)).isEqualTo(remaining);
        }
    }

    @Test
    void aRefusalARefundAndAPeekHaveNothingToSettle() {
        String limit = app.define("fixed-window", 10, LONG);
        Decision refunded = app.limiter().tryAcquire(limit, "k", 6);
        Decision refused = app.limiter().tryAcquire(limit, "k", 6);
        app.limiter().refund(refunded);

        List.of(refunded, refused, app.limiter().peek(limit, "k"))
                .forEach(decision -> app.limiter().settle(decision, 9));

        assertThat(remaining(app, limit)).isEqualTo(10);
    }

    @Test
    void badInputNamesTheLimitAndLeavesTheEstimate() {
        String limit = app.define("fixed-window", 10, LONG);
        String plain = app.define("ttl-repair", 10, LONG);
        try (Acquisition call = app.limiter().acquire(PermitRequest.of(limit, "k"), PermitRequest.of(plain, "k"))) {
            Map.of(limit, -1L, plain, 5L, "other", 5L)
                    .forEach((name, cost) -> assertThatThrownBy(() -> call.settle(name, cost))
                            .isInstanceOf(InvalidCallException.class)
                            .hasMessageStartingWith("Limit '" + name + "'"));
            assertThat(List.of(remaining(app, limit), remaining(app, plain))).containsOnly(9L);

            call.settle(limit, 4);
            assertThat(remaining(app, limit)).isEqualTo(6);
        }
    }

    @Test
    void aRequestsOwnMaxWinsOverItsPlanAndMustBeInRange() {
        String limit = app.define("fixed-window", 10, LONG, more -> more.plans(Map.of("pro", 20L)));
        PermitRequest pro = PermitRequest.of(limit, "k").withPlan("pro");

        for (long bad : new long[] {-1, Long.MAX_VALUE}) {
            assertThatThrownBy(() -> app.limiter().acquire(pro.withMax(bad)))
                    .isInstanceOf(InvalidCallException.class)
                    .hasMessageContainingAll(limit, "maxFrom", Long.toString(bad));
        }
        assertThat(Stream.of(pro.withMax(50L), pro.withMax(null), pro.withMax(0L))
                        .map(request -> app.limiter()
                                .acquire(request)
                                .decisions()
                                .get(0)
                                .remaining()))
                .containsExactly(49L, 18L, 0L);
    }

    @Test
    void anOutageDoesNotForgiveABucketsDebt() {
        try (RedisProcess redis = RedisProcess.started();
                App on = App.with().redis(redis.port()).start()) {
            String limit = on.define("token-bucket", 1000, Duration.ofHours(1));
            on.limiter().settle(on.limiter().tryAcquire(limit, "k"), 3000);

            redis.kill();

            assertThat(on.limiter().tryAcquire(limit, "k").retryAfter())
                    .isBetween(Duration.ofMinutes(115), Duration.ofMinutes(121));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"local", "deny"})
    void aDebtThatArisesInAnOutageReachesRedisAfterwards(String policy) {
        try (RedisProcess redis = RedisProcess.started();
                App on = App.with()
                        .redis(redis.port())
                        .set("limiter.on-outage=" + policy)
                        .start()) {
            String limit = on.define("fixed-window", 1000, LONG);
            Decision decision = on.limiter().tryAcquire(limit, "k", 100);
            redis.ask(jedis -> jedis.configSet("maxmemory", "1"));

            on.limiter().settle(decision, 700);
            if (policy.equals("local")) {
                assertThat(on.limiter().tryAcquire(limit, "k", 400).allowed()).isFalse();
                on.limiter().settle(on.limiter().tryAcquire(limit, "k", 250), 50);
            }
            redis.ask(jedis -> jedis.configSet("maxmemory", "0"));

            Tests.until(() -> remaining(on, limit) == (policy.equals("local") ? 250 : 300));
        }
    }
}
