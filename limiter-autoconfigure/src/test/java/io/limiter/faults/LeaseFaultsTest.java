package io.limiter.faults;

import static io.limiter.faults.Invariants.HOUR;
import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Acquisition;
import io.limiter.Decision;
import io.limiter.PermitRequest;
import io.limiter.engine.Enforcer;
import io.limiter.support.App;
import io.limiter.support.FaultProxy;
import io.limiter.support.RedisProcess;
import io.limiter.support.SharedRedis;
import io.limiter.support.Tests;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import redis.clients.jedis.Jedis;

/** Calls in progress, while instances, connections and Redis fail. */
class LeaseFaultsTest {

    private static final String LIMIT = "calls";

    private static App start(App.Builder application, long max, String lease) {
        return application
                .set(
                        "limiter.limits.calls.programmatic=true",
                        "limiter.limits.calls.strategy=concurrency",
                        "limiter.limits.calls.max=" + max,
                        "limiter.limits.calls.lease=" + lease)
                .start();
    }

    private static Acquisition enter(App on) {
        return on.limiter().acquire(PermitRequest.of(LIMIT, "k"));
    }

    private static List<Acquisition> admitted(App on, int calls) {
        return Stream.generate(() -> enter(on))
                .limit(calls)
                .filter(Acquisition::allowed)
                .toList();
    }

    private static long remaining(App on) {
        return on.limiter().peek(LIMIT, "k").remaining();
    }

    @Test
    void theKeyOfAnInstanceThatIsCutOffIsFreeWithinTheLease() throws IOException {
        FaultProxy wire = new FaultProxy(SharedRedis.ADDRESS);
        App.Builder application = App.with();
        try (App survivor = start(application, 3, "1s");
                App doomed = survivor.twin(
                        "spring.data.redis.host=127.0.0.1",
                        "spring.data.redis.port=" + wire.port(),
                        "limiter.timeout=2s");
                Acquisition own = enter(survivor)) {
            own.orThrow();
            List<Acquisition> held = admitted(doomed, 3);
            wire.close();
            assertThat(held).hasSize(2);

            // The survivor's renewals keep the key alive, so only the leases themselves can lapse.
            Tests.untilClock(System.currentTimeMillis() + 1100);

            assertThat(remaining(survivor)).isEqualTo(2);
            held.forEach(Acquisition::close);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anOutageInMidCallLeaksNoPermitAndRedisLearnsOfTheCallsThatStillRun(boolean restart) {
        try (RedisProcess redis = RedisProcess.started();
                App one = start(App.with().redis(redis.port()).countingInstances(), 6, "1h");
                App two = one.twin()) {
            Tests.until(() -> Stream.of(one, two)
                    .allMatch(on -> on.bean(Enforcer.class).instances().count() == 2));
            List<Acquisition> before = admitted(one, 2);
            if (restart) {
                redis.kill();
            } else {
                redis.freeze();
            }

            before.get(0).close();
            List<Acquisition> during = new ArrayList<>(admitted(one, 9));
            assertThat(during)
                    .as("half of the max, less the call that still runs")
                    .hasSize(2);
            during.addAll(admitted(two, 9));
            assertThat(during).hasSize(5);
            during.get(0).close();
            during.get(4).close();
            if (restart) {
                redis.start();
            } else {
                redis.thaw();
            }

            Tests.until(() -> remaining(one) == 2 && remaining(two) == 2);
            before.forEach(Acquisition::close);
            during.forEach(Acquisition::close);
            Tests.until(() -> remaining(one) == 6);
        }
    }

    @Test
    void aClientOfOneInstanceKeepsItsWholeAllowanceInAnOutage() {
        try (RedisProcess redis = RedisProcess.started();
                App one = start(App.with().redis(redis.port()).countingInstances(), 4, "1h");
                App two = one.twin()) {
            Tests.until(() -> Stream.of(one, two)
                    .allMatch(on -> on.bean(Enforcer.class).instances().count() == 2));
            admitted(one, 4).forEach(Acquisition::close);

            redis.kill();

            assertThat(admitted(one, 9)).hasSize(4);
        }
    }

    @Test
    void aGrantWhoseReplyIsLostLapses() throws IOException {
        try (FaultProxy wire = new FaultProxy(SharedRedis.ADDRESS);
                App app = start(App.with().redis(wire.port()), 2, "500ms")) {
            Invariants.awaitCounting(app);
            enter(app).close();
            wire.at("EVALSHA", FaultProxy.Fault.CUT_AFTER);

            try (Acquisition call = enter(app)) {
                assertThat(call.orThrow().decisions().get(0).outcome()).isEqualTo(Decision.Outcome.OUTAGE);
            }

            Tests.until(() -> remaining(app) == 2);
        }
    }

    @Test
    void onAClusterAStackOverTwoShardsIsAllOrNothing() {
        try (Cluster cluster = new Cluster();
                App one = start(cluster.application("lettuce").set("limiter.timeout=20s"), 3, "1h");
                App two = one.twin("spring.data.redis.client-type=jedis")) {
            String rate = one.define("sliding-log", 100, HOUR);
            two.limiter().define(one.limiter().limit(rate));
            String here = Cluster.keysOn(0).findFirst().orElseThrow();
            String there = Cluster.keysOn(1).findFirst().orElseThrow();

            List<Acquisition> calls = Tests.race(
                    40,
                    i -> (i % 2 == 0 ? one : two)
                            .limiter()
                            .acquire(PermitRequest.of(rate, there), PermitRequest.of(LIMIT, here)));

            assertThat(calls).filteredOn(Acquisition::allowed).hasSize(3);
            assertThat(one.limiter().peek(rate, there).remaining()).isEqualTo(97);
            calls.forEach(Acquisition::close);
            assertThat(two.limiter().peek(LIMIT, here).remaining()).isEqualTo(3);
        }
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void theRightsThatTheLogNamesAreEnough(CapturedOutput output) {
        try (RedisProcess redis = RedisProcess.started()) {
            redis.ask(admin -> admin.aclSetUser("app", "on", ">secret"));
            App.Builder user = App.with()
                    .redis(redis.port())
                    .set("spring.data.redis.username=app", "spring.data.redis.password=secret");
            try (App app = start(user, 3, "300ms")) {
                Tests.until(() -> output.getAll().contains("+zadd"));
                Matcher rule =
                        Pattern.compile("ACL SETUSER <user> (.*\\+zadd.*)").matcher(output.getAll());
                assertThat(rule.find()).isTrue();
                redis.ask(admin -> admin.aclSetUser("app", rule.group(1).split(" ")));
                Tests.until(() -> app.faults().isEmpty());

                try (Acquisition call = enter(app)) {
                    call.orThrow();
                    assertThat(app.limiter().tryAcquire(LIMIT, "k", 2).outcome())
                            .isEqualTo(Decision.Outcome.ALLOWED);
                    Tests.until(() -> remaining(app) == 2);
                }
                assertThat(remaining(app)).isEqualTo(3);
                assertThat(app.faults()).isEmpty();
            }
        }
    }

    @Test
    void renewalsShareScriptCallsAndWaitersShareTheirQuestions() {
        try (RedisProcess redis = RedisProcess.started();
                App app = start(
                        App.with().redis(redis.port()).set("limiter.timeout=20s", "limiter.limits.calls.max-wait=1h"),
                        500,
                        "3s")) {
            List<Acquisition> running = admitted(app, 500);
            List<CompletableFuture<Acquisition>> waiters = Stream.generate(
                            () -> app.limiter().acquireAsync(PermitRequest.of(LIMIT, "k")))
                    .limit(200)
                    .toList();
            assertThat(remaining(app)).isZero();
            redis.ask(Jedis::configResetStat);
            long start = System.currentTimeMillis();

            Tests.until(() -> calls(redis, "zadd") >= 500);

            long polls = (System.currentTimeMillis() - start) / 20 + 1;
            assertThat(calls(redis, "zcard") - calls(redis, "zadd")).isLessThan(polls + 10);
            assertThat(calls(redis, "evalsha")).isLessThan(polls + 125);
            waiters.forEach(waiter -> waiter.cancel(false));
            running.forEach(Acquisition::close);
        }
    }

    private static long calls(RedisProcess redis, String command) {
        Matcher line = Pattern.compile("cmdstat_" + command + ":calls=(\\d+)")
                .matcher(redis.ask(jedis -> jedis.info("commandstats")));
        return line.find() ? Long.parseLong(line.group(1)) : 0;
    }
}
