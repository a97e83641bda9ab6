package io.limiter.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.limiter.Decision;
import io.limiter.support.AllStrategies;
import io.limiter.support.App;
import io.limiter.support.FaultProxy;
import io.limiter.support.SharedRedis;
import io.limiter.support.Tests;
import java.io.IOException;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.exceptions.JedisConnectionException;

/** The fault that this project exists for: the connection dies between the increment and the expiry. */
class LostExpiryTest {

    private static final long WINDOW_MILLIS = 300;

    private static boolean handWritten(Jedis redis, String key) {
        long count = redis.incr(key);
        if (count == 1) {
            redis.pexpire(key, WINDOW_MILLIS);
        }
        return count <= 1;
    }

    @Test
    void bareIncrAndExpireLockTheCallerOut() throws IOException {
        String key = "bare:" + UUID.randomUUID();
        try (FaultProxy proxy = new FaultProxy(SharedRedis.ADDRESS);
                Jedis redis = new Jedis("127.0.0.1", proxy.port())) {
            proxy.at("PEXPIRE", FaultProxy.Fault.CUT_BEFORE);
            assertThatThrownBy(() -> handWritten(redis, key)).isInstanceOf(JedisConnectionException.class);
        }
        Tests.untilClock(System.currentTimeMillis() + 3 * WINDOW_MILLIS);
        assertThat(SharedRedis.<Boolean>ask(redis -> handWritten(redis, key))).isFalse();
        assertThat(SharedRedis.<Long>ask(redis -> redis.pttl(key))).isEqualTo(-1);
    }

    /** A script has no "between", so its connection is cut at the first moment after the increment. */
    @AllStrategies
    void everyStrategyAdmitsTheCallerAgainWithinTwoWindows(String strategy) throws IOException {
        boolean plain = strategy.equals("ttl-repair") || strategy.equals("time-bucket");
        try (FaultProxy proxy = new FaultProxy(SharedRedis.ADDRESS);
                App app = App.with()
                        .redis(proxy.port())
                        .set("limiter.on-outage=allow", "limiter.timeout=20s")
                        .start()) {
            String limit = app.define(strategy, 1, Duration.ofMillis(WINDOW_MILLIS));
            FaultProxy.Trap cut = plain
                    ? proxy.at("PEXPIRE", FaultProxy.Fault.CUT_BEFORE)
                    : proxy.at("EVAL|EVALSHA", FaultProxy.Fault.CUT_AFTER);
            app.limiter().tryAcquire(limit, "k");
            cut.awaitSprung();
            String key = app.keys(limit).iterator().next();
            assertThat(SharedRedis.<Long>ask(redis -> redis.pttl(key)) == -1)
                    .as("the expiry is lost")
                    .isEqualTo(plain);

            // A call may still leave on the connection that was cut, and so never reach Redis.
            Tests.until(() -> app.limiter().tryAcquire(limit, "k").outcome() != Decision.Outcome.OUTAGE);
            Tests.untilClock(System.currentTimeMillis() + 2 * WINDOW_MILLIS);
            assertThat(app.limiter().tryAcquire(limit, "k").outcome()).isEqualTo(Decision.Outcome.ALLOWED);
        }
    }

    @Test
    void aLateTimeBucketCallDoesNotStartItsWindowAgain() throws IOException {
        try (FaultProxy proxy = new FaultProxy(SharedRedis.ADDRESS);
                App app = App.with()
                        .redis(proxy.port())
                        .set("limiter.timeout=20s")
                        .start()) {
            String limit = app.define("time-bucket", 1, Duration.ofSeconds(2));
            long end = (System.currentTimeMillis() / 2000 + 2) * 2000;
            Tests.untilClock(end - 2000);
            assertThat(app.allowed(limit, "k", 1)).isOne();
            FaultProxy.Trap hold = proxy.at("INCRBY", FaultProxy.Fault.HOLD);
            CompletableFuture<Decision> late = app.limiter().tryAcquireAsync(limit, "k");
            Tests.untilClock(end + 50);
            hold.release();
            assertThat(late.join().outcome()).isEqualTo(Decision.Outcome.REFUSED);
        }
    }
}
