package io.limiter.redis;

import io.limiter.RateLimit;
import io.limiter.redis.client.ClientListener;
import io.limiter.spi.AtomicCounterStrategy;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import io.limiter.support.SharedRedis;
import java.time.Duration;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/**
 * The real scripts in the real Redis, on a clock that the test sets. It starts years ahead, so that no key expires
 * under the test.
 */
final class HandSetClock implements AutoCloseable {

    /** A midnight UTC, in epoch microseconds. */
    static final long START = LocalDate.now(ZoneOffset.UTC).plusYears(3).toEpochDay() * 86_400_000_000L;

    private final String application = "clock-" + UUID.randomUUID().toString().substring(0, 8);
    private final AtomicInteger largestTrip = new AtomicInteger();
    private final RedisStore store;
    private final redis.clients.jedis.Jedis redis =
            new redis.clients.jedis.Jedis(SharedRedis.ADDRESS.getHostString(), SharedRedis.ADDRESS.getPort());

    HandSetClock() {
        LettuceConnectionFactory factory =
                new LettuceConnectionFactory(SharedRedis.ADDRESS.getHostString(), SharedRedis.ADDRESS.getPort());
        store = new RedisStore(
                () -> factory,
                new RedisStore.Settings("limiter", application, Duration.ofSeconds(20)),
                new Scripts("local now_us = tonumber(redis.call('GET', '" + application + "'))\n"));
        store.addListener(new ClientListener() {
            @Override
            public void onBatch(int operations, long nanos) {
                largestTrip.accumulateAndGet(operations, Math::max);
            }
        });
        store.client().awaitConnection();
        set(START);
    }

    void set(long micros) {
        redis.set(application, Long.toString(micros));
    }

    AtomicCounterStrategy strategy() {
        return store.atomic();
    }

    Count acquire(Claim claim) {
        return strategy().acquire(claim).toCompletableFuture().join();
    }

    void refund(Claim claim, Count grant) {
        strategy().refund(claim, grant.stamp()).toCompletableFuture().join();
    }

    int largestTrip() {
        return largestTrip.get();
    }

    String key(Claim claim) {
        return new KeyFormat("limiter", application).counter(claim);
    }

    static Claim claim(String strategy, long max, Duration window) {
        RateLimit limit = RateLimit.builder("l")
                .strategy(strategy)
                .max(max)
                .window(window)
                .build();
        return new Claim(limit, UUID.randomUUID().toString(), max, 1);
    }

    @Override
    public void close() {
        store.client().stop();
        redis.close();
    }
}
