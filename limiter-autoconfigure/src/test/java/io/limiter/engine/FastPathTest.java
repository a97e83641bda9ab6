package io.limiter.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Decision;
import io.limiter.RateLimiter;
import io.limiter.support.App;
import io.limiter.support.AtomicStrategies;
import io.limiter.support.FaultProxy;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Calls travel together, and refusals are remembered. Counted by Redis itself. */
class FastPathTest {

    private static final Duration HOUR = Duration.ofHours(1);

    private static RedisProcess redis;
    private static FaultProxy proxy;
    private static App app;
    private static RateLimiter limiter;

    @BeforeAll
    static void start() {
        redis = RedisProcess.started();
        proxy = new FaultProxy(redis.port());
        app = App.with()
                .redis(proxy.port())
                .set("limiter.timeout=20s", "limiter.refusal-cache.ttl=10m", "limiter.max-waiters=20")
                .start();
        limiter = app.limiter();
    }

    @AfterAll
    static void stop() throws IOException {
        app.close();
        proxy.close();
        redis.close();
    }

    private static long scriptCalls() {
        return Pattern.compile("cmdstat_eval(?:sha)?:calls=(\\d+)")
                .matcher(redis.ask(client -> client.info("commandstats")))
                .results()
                .mapToLong(match -> Long.parseLong(match.group(1)))
                .sum();
    }

    @Test
    void callsThatQueueBehindOneInFlightLeaveTogetherAndInOrder() {
        String fixed = app.define("fixed-window", 10, HOUR);
        String bucket = app.define("token-bucket", 1, HOUR);
        long before = scriptCalls();
        FaultProxy.Trap hold = proxy.at("EVAL|EVALSHA", FaultProxy.Fault.HOLD);
        limiter.tryAcquireAsync(fixed, "first");
        hold.awaitSprung();
        List<CompletableFuture<Decision>> oneKey = LongStream.of(4, 7, 5, 2, 1)
                .mapToObj(cost -> limiter.tryAcquireAsync(fixed, "k", cost, null))
                .toList();
        List<CompletableFuture<Decision>> manyKeys = IntStream.range(0, 100)
                .mapToObj(i -> limiter.tryAcquireAsync(bucket, i))
                .toList();
        hold.release();
        assertThat(oneKey.stream().map(call -> call.join().allowed())).containsExactly(true, false, true, false, true);
        assertThat(manyKeys).allMatch(call -> call.join().allowed());
        assertThat(scriptCalls() - before).as("script calls for 106 calls").isLessThan(106);
    }

    @AtomicStrategies
    void equalCallsThatMergeAreEachToldWhatTheyWouldBeAlone(String strategy) {
        String limit = app.define(strategy, 7, Duration.ofDays(3000));
        FaultProxy.Trap hold = proxy.at("EVAL|EVALSHA", FaultProxy.Fault.HOLD);
        limiter.tryAcquireAsync(limit, "first");
        hold.awaitSprung();
        List<CompletableFuture<Decision>> calls = Stream.generate(() -> limiter.tryAcquireAsync(limit, "k", 2, null))
                .limit(6)
                .toList();
        hold.release();
        assertThat(calls.stream().map(CompletableFuture::join).map(told -> told.allowed() + " " + told.remaining()))
                .containsExactly("true 5", "true 3", "true 1", "false 1", "false 1", "false 1");
        limiter.refund(calls.get(1).join());
        assertThat(limiter.peek(limit, "k").remaining()).isEqualTo(3);
    }

    @Test
    void anExhaustedKeyIsRefusedWithoutRedis() {
        String limit = app.define("fixed-window", 1, HOUR);
        long before = scriptCalls();
        assertThat(app.allowed(limit, "k", 500)).isOne();
        assertThat(scriptCalls() - before).isEqualTo(2);
    }

    @Test
    void aMemoryEndsWithItsTtlSoAnotherInstancesResetIsSeen() {
        try (App one = App.with().start();
                App two = one.twin()) {
            String limit = one.define("fixed-window", 1, HOUR);
            two.limiter().define(one.limiter().limit(limit));
            assertThat(one.allowed(limit, "k", 3)).isOne();
            two.limiter().reset(limit, "k");
            Tests.untilClock(System.currentTimeMillis() + 101);
            assertThat(one.allowed(limit, "k", 1)).isOne();
        }
    }

    @Test
    void aRefundResetOrChangeHereAppliesAtOnce() {
        String limit = app.define("fixed-window", 1, HOUR, more -> more.plans(Map.of("pro", 9L)));
        Decision grant = limiter.tryAcquire(limit, "k");
        assertThat(app.allowed(limit, "k", 2)).isZero();
        limiter.refund(grant);
        assertThat(app.allowed(limit, "k", 3)).isOne();
        limiter.reset(limit, "k");
        assertThat(app.allowed(limit, "k", 3)).isOne();
        limiter.define(limiter.limit(limit).toBuilder().max(2).build());
        assertThat(app.allowed(limit, "k", 3)).isOne();
        assertThat(limiter.tryAcquire(limit, "k", 1, "pro").allowed()).isTrue();
    }

    @Test
    void aRefusalThatCrossesARefundIsNotRemembered() {
        String limit = app.define("fixed-window", 1, HOUR);
        Decision grant = limiter.tryAcquire(limit, "k");
        FaultProxy.Trap hold = proxy.at("EVAL|EVALSHA", FaultProxy.Fault.HOLD);
        CompletableFuture<Decision> refused = limiter.tryAcquireAsync(limit, "k");
        hold.awaitSprung();
        CompletableFuture<Void> refund = limiter.refundAsync(grant);
        hold.release();
        refund.join();
        assertThat(refused.join().allowed()).isFalse();
        assertThat(app.allowed(limit, "k", 1)).isOne();
    }

    @Test
    void aRefusedLargeCostDoesNotBlockASmallOne() {
        String limit = app.define("fixed-window", 10, HOUR);
        assertThat(LongStream.of(7, 7, 7, 3)
                        .mapToObj(cost -> limiter.tryAcquire(limit, "k", cost).allowed()))
                .containsExactly(true, false, false, true);
    }

    @Test
    void waitersGetTheirPermitsWithoutPolling() {
        String limit = app.define(
                "token-bucket",
                20,
                Duration.ofSeconds(1),
                more -> more.burst(1L).maxWait(Duration.ofSeconds(30)));
        long before = scriptCalls();
        long start = System.currentTimeMillis();
        assertThat(Tests.count(15, _ -> limiter.tryAcquire(limit, "k").allowed()))
                .isEqualTo(15);
        assertThat(System.currentTimeMillis() - start).isGreaterThanOrEqualTo(14 * 50);
        assertThat(scriptCalls() - before).isLessThanOrEqualTo(4 * 15);
    }

    @Test
    void aCallThatCouldNotBeServedInTimeDoesNotWait() {
        String limit = app.define("fixed-window", 1, HOUR, more -> more.maxWait(Duration.ofMinutes(30)));
        assertThat(app.allowed(limit, "k", 3)).isOne();
    }

    @Test
    void waitersAreBoundedAndClosingReleasesThem() {
        App own = App.with().set("limiter.max-waiters=7").start();
        String limit = own.define("fixed-window", 1, HOUR, more -> more.maxWait(Duration.ofDays(1)));
        List<CompletableFuture<Decision>> calls = Stream.generate(
                        () -> own.limiter().tryAcquireAsync(limit, "k"))
                .limit(12)
                .toList();
        Tests.until(() -> calls.stream().filter(CompletableFuture::isDone).count() == 7);
        own.close();
        assertThat(calls.stream().map(CompletableFuture::join).filter(Decision::allowed))
                .hasSize(1);
    }
}
