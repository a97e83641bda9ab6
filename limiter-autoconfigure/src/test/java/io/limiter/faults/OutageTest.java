package io.limiter.faults;

import static io.limiter.faults.Invariants.HOUR;
import static io.limiter.faults.Invariants.assertLimitedLocally;
import static io.limiter.faults.Invariants.assertRecovered;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.limiter.Charge;
import io.limiter.Decision;
import io.limiter.OnOutage;
import io.limiter.RateLimited;
import io.limiter.RateLimiterUnavailableException;
import io.limiter.support.App;
import io.limiter.support.AtomicStrategies;
import io.limiter.support.BothClients;
import io.limiter.support.FaultProxy;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

@ExtendWith(OutputCaptureExtension.class)
class OutageTest {

    private final RedisProcess redis = new RedisProcess();

    @AfterEach
    void stop() {
        redis.close();
    }

    private static App start(String client, int port) {
        return App.with(Sale.class, SimpleMeterRegistry.class)
                .redis(port)
                .set("spring.data.redis.client-type=" + client)
                .start();
    }

    @BothClients
    void frozen(String client, CapturedOutput output) {
        try (App app = start(client, redis.start().port())) {
            String limit = app.define("fixed-window", 2, HOUR);
            assertThat(app.allowed(limit, "spent", 2)).isEqualTo(2);
            redis.freeze();
            assertLimitedLocally(app);
            assertThat(app.limiter().tryAcquireAsync(limit, "other"))
                    .as("answered without waiting")
                    .isCompleted();
            assertThat(app.allowed(limit, "spent", 1))
                    .as("known to be exhausted")
                    .isZero();
            Gauge breaker =
                    app.bean(MeterRegistry.class).get("limiter.breaker.open").gauge();
            assertThat(breaker.value()).isOne();
            redis.thaw();
            assertRecovered(app, redis);
            assertThat(breaker.value()).isZero();
            assertThat(output.getAll())
                    .containsOnlyOnce(redis.address() + " is unavailable")
                    .containsOnlyOnce(redis.address() + " is over");
        }
    }

    @BothClients
    void frozenAtStartup(String client) {
        redis.start().freeze();
        try (App app = start(client, redis.port())) {
            assertLimitedLocally(app);
            redis.thaw();
            assertRecovered(app, redis);
        }
    }

    @BothClients
    void absentAtStartupThenKilledAndRestarted(String client) {
        try (App app = start(client, redis.port())) {
            for (int round = 0; round < 2; round++) {
                assertLimitedLocally(app);
                assertRecovered(app, redis.start());
                redis.kill();
            }
        }
    }

    @BothClients
    void outOfMemory(String client, CapturedOutput output) {
        try (App app = start(client, redis.start().port())) {
            redis.ask(admin -> admin.configSet("maxmemory", "1"));
            assertLimitedLocally(app);
            assertThat(output.getAll()).containsOnlyOnce("raise its maxmemory");
            redis.ask(admin -> admin.configSet("maxmemory", "0"));
            Tests.until(() -> app.faults().isEmpty());
            assertRecovered(app, redis);
        }
    }

    @BothClients
    void thePrimaryTurnsReplica(String client) {
        try (App app = start(client, redis.start().port())) {
            redis.ask(admin -> admin.replicaof("127.0.0.1", RedisProcess.freePort()));
            assertLimitedLocally(app);
            redis.ask(admin -> admin.replicaofNoOne());
            assertRecovered(app, redis);
        }
    }

    @BothClients
    void scriptsAreFlushedBetweenCalls(String client) {
        try (App app = start(client, redis.start().port())) {
            String limit = app.define("fixed-window", 3, HOUR);
            assertThat(Stream.generate(() -> {
                                redis.ask(admin -> admin.scriptFlush());
                                return app.limiter()
                                        .tryAcquire(limit, "k")
                                        .outcome()
                                        .name();
                            })
                            .limit(4))
                    .containsExactly("ALLOWED", "ALLOWED", "ALLOWED", "REFUSED");
            assertRecovered(app, redis);
        }
    }

    @BothClients
    void aKeyOfTheWrongTypeFailsNoOtherInItsBatch(String client) {
        try (App app = start(client, redis.start().port())) {
            String limit = app.define("sliding-log", 1, HOUR);
            redis.ask(admin -> admin.sadd("limiter:" + app.name() + ":" + limit + ":l1h:{25}", "x"));
            List<CompletableFuture<Decision>> calls = IntStream.range(0, 50)
                    .mapToObj(key -> app.limiter().tryAcquireAsync(limit, key))
                    .toList();
            assertThat(calls).allMatch(call -> call.join().outcome() == Decision.Outcome.ALLOWED);
            assertRecovered(app, redis);
        }
    }

    @ParameterizedTest
    @CsvSource({"lettuce, CUT_BEFORE, 0", "lettuce, CUT_AFTER, 1", "jedis, CUT_BEFORE, 0", "jedis, CUT_AFTER, 1"})
    void aCutChargeOrRefundIsNeverSentAgain(String client, FaultProxy.Fault cut, int applied) throws IOException {
        try (FaultProxy proxy = new FaultProxy(redis.start().port());
                App app = start(client, proxy.port())) {
            String limit = app.define("fixed-window", 10, HOUR);
            Decision grant = app.limiter().tryAcquire(limit, "k", 3);
            app.limiter().tryAcquire(limit, "k", 3);

            proxy.at("EVALSHA", cut);
            assertThat(app.limiter().tryAcquire(limit, "k").outcome()).isEqualTo(Decision.Outcome.OUTAGE);
            Invariants.awaitCounting(app);
            assertThat(app.limiter().peek(limit, "k").remaining()).isEqualTo(4 - applied);

            proxy.at("EVALSHA", cut);
            app.limiter().refund(grant);
            assertRecovered(app, redis);
            app.limiter().refund(grant);
            assertThat(app.limiter().peek(limit, "k").remaining()).isEqualTo(4 - applied + 3 * applied);
        }
    }

    @BothClients
    void aLateGrantIsGivenBackOnlyIfItsCallerWasTurnedAway(String client) {
        try (App app = start(client, redis.start().port())) {
            for (OnOutage policy : List.of(OnOutage.DENY, OnOutage.ALLOW)) {
                String limit = app.define("fixed-window", 5, HOUR, more -> more.onOutage(policy));
                app.allowed(limit, "k", 1);
                redis.freeze();
                assertThat(catchThrowable(() -> app.limiter().tryAcquire(limit, "k")) == null)
                        .isEqualTo(policy == OnOutage.ALLOW);
                Tests.until(() -> !app.faults().isEmpty());
                redis.thaw();
                // Redis runs the late charge before it answers a probe.
                Tests.until(() -> app.faults().isEmpty());
                Tests.until(() -> app.limiter().peek(limit, "k").remaining() == (policy == OnOutage.DENY ? 4 : 3));
            }
        }
    }

    @AtomicStrategies
    void anOutageKnowsOfARefundThatWasSentBehindTheLastCall(String strategy) throws IOException {
        try (FaultProxy proxy = new FaultProxy(redis.start().port());
                App app =
                        App.with().redis(proxy.port()).set("limiter.timeout=4s").start()) {
            String limit = app.define(strategy, 10, Duration.ofDays(3000));
            Decision refunded = app.limiter().tryAcquire(limit, "k", 4);
            FaultProxy.Trap held = proxy.at("EVAL|EVALSHA", FaultProxy.Fault.HOLD);
            CompletableFuture<Decision> last = app.limiter().tryAcquireAsync(limit, "k", 6, null);
            held.awaitSprung();
            CompletableFuture<Void> refund = app.limiter().refundAsync(refunded);
            held.release();
            refund.join();
            assertThat(last.join().remaining()).isZero();

            redis.kill();

            Tests.until(() -> app.limiter().tryAcquire(limit, "other").outcome() == Decision.Outcome.OUTAGE);
            assertThat(app.allowed(limit, "k", 10)).isEqualTo(4);
        }
    }

    @Test
    void aRefundMadeDuringAnOutageArrivesAfterIt() {
        try (App app = start("lettuce", redis.start().port())) {
            String limit = app.define("fixed-window", 5, HOUR);
            Decision grant = app.limiter().tryAcquire(limit, "k", 5);
            redis.freeze();
            assertLimitedLocally(app);
            app.limiter().refund(grant);
            redis.thaw();
            Tests.until(() -> app.limiter().peek(limit, "k").remaining() == 5);
        }
    }

    static class Policies {
        @RateLimited(name = "by-property", max = 1, window = "1h", onOutage = OnOutage.DENY, charge = Charge.ON_SUCCESS)
        public void byProperty() {}

        @RateLimited(max = 1, window = "1h", onOutage = OnOutage.LOCAL, charge = Charge.ON_SUCCESS)
        public void byAnnotation() {}

        @RateLimited(max = 1, window = "1h", charge = Charge.ON_SUCCESS)
        public void scarce() {}

        @RateLimited(max = 1, window = "1h")
        public void byDefault() {}

        @RateLimited(max = 0, window = "1h")
        public void closed() {}
    }

    @Test
    void thePropertyThenTheAnnotationThenScarcityThenTheDefaultDecide() {
        try (App app = App.with(Policies.class)
                .redis(redis.port())
                .set("limiter.on-outage=allow", "limiter.limits.by-property.on-outage=allow")
                .start()) {
            Policies bean = app.bean(Policies.class);
            assertThat(Stream.<Runnable>of(bean::byProperty, bean::byAnnotation, bean::byDefault, bean::closed)
                            .map(call -> Tests.passes(3, call)))
                    .containsExactly(3, 1, 3, 0);
            assertThatThrownBy(bean::scarce)
                    .isInstanceOf(RateLimiterUnavailableException.class)
                    .hasMessageContaining("policies-scarce");
            assertThatThrownBy(() -> app.limiter().peek("by-property", ""))
                    .isInstanceOf(RateLimiterUnavailableException.class);
        }
    }

    @BothClients
    void aSaleNeverPassesItsStockUnderRepeatedCuts(String client) throws IOException {
        try (FaultProxy proxy = new FaultProxy(redis.start().port());
                App one = start(client, proxy.port());
                App two = one.twin()) {
            CompletableFuture<Void> cuts = CompletableFuture.runAsync(() -> IntStream.range(0, 30)
                    .forEach(i -> proxy.at(
                                    "EVALSHA", i % 2 == 0 ? FaultProxy.Fault.CUT_AFTER : FaultProxy.Fault.CUT_BEFORE)
                            .awaitSprung()));
            while (!cuts.isDone()) {
                Sale.rush(UUID.randomUUID().toString(), new Sale.Ledger(), one, two);
            }
            cuts.join();
            assertRecovered(one, redis);
            Invariants.awaitCounting(two);
            Sale.assertSellsOutExactly(one, two);
        }
    }

    @BothClients
    void closingLeavesNoThreadConnectionOrWaitingCaller(String client) throws IOException {
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        try (FaultProxy proxy = new FaultProxy(redis.start().port())) {
            App app = App.with()
                    .redis(proxy.port())
                    .set("spring.data.redis.client-type=" + client, "limiter.timeout=5m")
                    .start();
            String limit = app.define("fixed-window", 1, HOUR, more -> more.onOutage(OnOutage.DENY));
            app.limiter().tryAcquireAsync(limit, "warm").join();
            FaultProxy.Trap hold = proxy.at("EVALSHA", FaultProxy.Fault.HOLD);
            List<CompletableFuture<Decision>> waiting = IntStream.range(0, 9)
                    .mapToObj(key -> app.limiter().tryAcquireAsync(limit, key))
                    .toList();
            hold.awaitSprung();
            app.close();
            Tests.until(() -> waiting.stream().allMatch(CompletableFuture::isCompletedExceptionally));
            hold.release();
            Tests.until(() -> redis.ask(admin -> admin.info("clients")).contains("connected_clients:1\r"));
        }
        Tests.until(() -> Thread.getAllStackTraces().keySet().stream()
                .noneMatch(
                        thread -> !before.contains(thread) && thread.getName().matches("(limiter|lettuce).*")));
    }
}
