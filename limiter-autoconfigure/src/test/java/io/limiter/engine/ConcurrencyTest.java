package io.limiter.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.limiter.Acquisition;
import io.limiter.Charge;
import io.limiter.Decision;
import io.limiter.InMemoryCounters;
import io.limiter.InvalidLimitException;
import io.limiter.PermitRequest;
import io.limiter.RateLimit;
import io.limiter.support.AllStrategies;
import io.limiter.support.App;
import io.limiter.support.SharedRedis;
import io.limiter.support.Tests;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Calls in progress, from code, over two instances of one Redis and in memory. */
class ConcurrencyTest {

    private static final Duration HOUR = Duration.ofHours(1);
    private static final Duration SHORT = Duration.ofMillis(600);

    private static App app;
    private static App twin;
    private static App memory;

    @BeforeAll
    static void start() {
        app = App.with().start();
        twin = app.twin();
        memory = App.with().set("limiter.store=memory").start();
    }

    @AfterAll
    static void stop() {
        List.of(app, twin, memory).forEach(App::close);
    }

    private static RateLimit.Builder concurrency(long max) {
        return RateLimit.builder("c" + UUID.randomUUID().toString().substring(0, 8))
                .strategy("concurrency")
                .max(max);
    }

    private static String everywhere(RateLimit.Builder limit) {
        List.of(app, twin, memory).forEach(on -> on.limiter().define(limit.build()));
        return limit.build().name();
    }

    private static Acquisition enter(App on, String limit) {
        return on.limiter().acquire(PermitRequest.of(limit, "k"));
    }

    private static long remaining(App on, String limit) {
        return on.limiter().peek(limit, "k").remaining();
    }

    @Test
    void aPermitReturnsWhenItsCallEndsAndARefusalSaysASecond() {
        String limit = everywhere(concurrency(3).lease(HOUR));
        Map.of(app, twin, memory, memory).forEach((one, other) -> {
            Acquisition heavy =
                    one.limiter().acquire(PermitRequest.of(limit, "k").withCost(2));
            Acquisition light = enter(other, limit).orThrow();
            assertThat(enter(other, limit).retryAfter()).isEqualTo(Duration.ofSeconds(1));

            heavy.succeeded();
            heavy.close();
            heavy.close();
            assertThat(remaining(other, limit)).isEqualTo(2);
            enter(other, limit).orThrow().abandon();
            light.close();
            assertThat(remaining(one, limit)).isEqualTo(3);
        });
        assertThat(app.keys(limit)).isEmpty();
    }

    @AllStrategies
    void aStackIsAllOrNothing(String strategy) {
        for (App on : List.of(app, memory)) {
            String running = everywhere(concurrency(1).lease(HOUR));
            String rate = on.define(strategy, 2, Duration.ofDays(3000));
            PermitRequest[] stack = {PermitRequest.of(rate, "k"), PermitRequest.of(running, "k")};

            try (Acquisition first = on.limiter().acquire(stack)) {
                first.orThrow();
                assertThat(on.limiter().acquire(stack).allowed()).isFalse();
            }
            on.limiter().acquire(stack).orThrow().close();
            assertThat(on.limiter().acquire(stack).allowed()).isFalse();
            assertThat(remaining(on, running)).isOne();
        }
    }

    @Test
    void callsThatShareABatchGetALeaseEach() {
        String limit = everywhere(concurrency(100).lease(HOUR));
        List<CompletableFuture<Acquisition>> calls = Stream.generate(
                        () -> app.limiter().acquireAsync(PermitRequest.of(limit, "k")))
                .limit(300)
                .toList();
        List<Acquisition> admitted = calls.stream()
                .map(CompletableFuture::join)
                .filter(Acquisition::allowed)
                .toList();
        assertThat(admitted).hasSize(100);

        admitted.subList(0, 60).forEach(Acquisition::close);

        assertThat(remaining(twin, limit)).isEqualTo(60);
        admitted.forEach(Acquisition::close);
    }

    @Test
    void aCallThreeLeasesLongKeepsItsPermitAndItsKeyAlwaysExpires() {
        String limit = everywhere(concurrency(1).lease(SHORT.multipliedBy(2)));
        try (Acquisition call = enter(app, limit)) {
            call.orThrow();
            String key = app.keys(limit).iterator().next();
            assertThat(key).endsWith(":c:{k}");
            long end = System.currentTimeMillis() + 6 * SHORT.toMillis();
            Tests.until(() -> {
                assertThat(enter(twin, limit).allowed()).isFalse();
                assertThat(SharedRedis.<Long>ask(redis -> redis.pttl(key))).isBetween(1L, 2 * SHORT.toMillis());
                return System.currentTimeMillis() > end;
            });
        }
        assertThat(remaining(twin, limit)).isOne();
    }

    @Test
    void skippingTimeInMemoryEndsNoRunningCall() {
        String limit = everywhere(concurrency(2));
        try (Acquisition call = enter(memory, limit)) {
            call.orThrow();
            assertThat(memory.allowed(limit, "k", 2)).isOne();

            memory.bean(InMemoryCounters.class).advance(HOUR);

            assertThat(remaining(memory, limit)).isOne();
        }
    }

    @Test
    void tryAcquireHoldsUntilARefundOrForOneLease() {
        String lasting = everywhere(concurrency(1).lease(HOUR));
        Decision decision = app.limiter().tryAcquire(lasting, "k");
        assertThat(remaining(twin, lasting)).isZero();
        app.limiter().refund(decision);
        assertThat(remaining(twin, lasting)).isOne();

        String brief = everywhere(concurrency(1).lease(SHORT));
        Decision kept = app.limiter().tryAcquire(brief, "k");
        Tests.until(() -> remaining(twin, brief) == 1);
        assertThat(kept.allowed()).isTrue();
    }

    @Test
    void aCallThatIsDroppedUnclosedIsNotRenewedForEver() {
        String limit = everywhere(concurrency(1).lease(SHORT));
        enter(app, limit).orThrow();

        Tests.until(() -> {
            System.gc();
            return remaining(twin, limit) == 1;
        });
    }

    @Test
    void aWaiterGetsAPermitThatIsFreedHereOrOnAnotherInstance() {
        String limit = everywhere(concurrency(1).lease(HOUR).maxWait(HOUR));
        Acquisition holder = enter(app, limit);
        for (App next : List.of(twin, twin, app)) {
            CompletableFuture<Acquisition> waiter = next.limiter().acquireAsync(PermitRequest.of(limit, "k"));
            assertThat(remaining(next, limit)).isZero();
            assertThat(waiter).isNotDone();

            holder.close();

            holder = waiter.orTimeout(40, TimeUnit.SECONDS).join().orThrow();
        }
        holder.close();
    }

    @Test
    void aWaitThatRunsOutIsRefused() {
        String limit = everywhere(concurrency(1).lease(HOUR).maxWait(Duration.ofMillis(100)));
        try (Acquisition holder = enter(app, limit)) {
            holder.orThrow();
            assertThat(Tests.race(3, _ -> enter(twin, limit).retryAfter())).containsOnly(Duration.ofSeconds(1));
        }
    }

    @Test
    void aBusyInstanceDoesNotStarveAnothersWaiter() {
        String limit = everywhere(concurrency(1).lease(HOUR).maxWait(Duration.ofSeconds(30)));
        AtomicBoolean served = new AtomicBoolean();
        AtomicInteger turns = new AtomicInteger();

        assertThat(Tests.race(5, i -> {
                    if (i == 0) {
                        Tests.until(() -> turns.get() > 20);
                        try (Acquisition call = enter(twin, limit)) {
                            served.set(true);
                            return call.allowed();
                        }
                    }
                    for (; !served.get(); turns.incrementAndGet()) {
                        enter(app, limit).close();
                    }
                    return true;
                }))
                .containsOnly(true);
    }

    @Test
    void aNewLeaseKeepsTheCountAndADamagedKeyIsRepaired() {
        String limit = everywhere(concurrency(1).lease(HOUR));
        String key = "limiter:" + app.name() + ":" + limit + ":c:{k}";
        SharedRedis.ask(redis -> redis.set(key, "junk"));
        try (Acquisition call = enter(app, limit)) {
            call.orThrow();
            twin.limiter()
                    .define(twin.limiter().limit(limit).toBuilder()
                            .lease(HOUR.multipliedBy(2))
                            .build());
            SharedRedis.ask(redis -> redis.persist(key));

            assertThat(enter(twin, limit).allowed()).isFalse();
            assertThat(SharedRedis.<Long>ask(redis -> redis.pttl(key))).isPositive();
        }
    }

    @Test
    void aProvidersPauseHoldsItToo() {
        String limit = everywhere(concurrency(5).outbound(true));
        Map.of(app, twin, memory, memory).forEach((told, other) -> {
            try (Acquisition call = enter(told, limit)) {
                told.bean(Enforcer.class)
                        .pause((Permit) call.decisions().get(0), HOUR)
                        .join();
            }
            assertThat(enter(other, limit).retryAfter()).isGreaterThan(Duration.ofMinutes(58));
        });
    }

    @Test
    void settingsThatMakeNoSenseAreNamed() {
        Map.of(
                        "has no window", concurrency(1).window(HOUR),
                        "from 100ms", concurrency(1).lease(Duration.ofMillis(5)),
                        "has no lease",
                                concurrency(1)
                                        .strategy("sliding-log")
                                        .window(HOUR)
                                        .lease(HOUR),
                        "Remove charge", concurrency(1).charge(Charge.ON_SUCCESS),
                        "Remove penalty", concurrency(1).penalty(HOUR),
                        "has no burst", concurrency(1).burst(2L))
                .forEach((message, limit) -> assertThatThrownBy(() -> everywhere(limit))
                        .isInstanceOf(InvalidLimitException.class)
                        .hasMessageContaining(message));
        String limit = everywhere(concurrency(1));
        assertThat(app.limiter().limit(limit).lease()).isEqualTo(Duration.ofSeconds(10));
        try (Acquisition call = enter(app, limit)) {
            assertThatThrownBy(() -> call.settle(limit, 2)).hasMessageContainingAll(limit, "cannot settle");
        }
    }
}
