package io.limiter.benchmarks;

import static java.util.Objects.requireNonNull;

import io.github.bucket4j.Bucket;
import io.github.bucket4j.BucketConfiguration;
import io.github.bucket4j.distributed.proxy.ProxyManager;
import io.github.bucket4j.distributed.proxy.optimization.DelayParameters;
import io.github.bucket4j.distributed.proxy.optimization.Optimization;
import io.github.bucket4j.distributed.proxy.optimization.Optimizations;
import io.lettuce.core.RedisClient;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.sync.RedisCommands;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import org.redisson.Redisson;
import org.redisson.api.RPermitExpirableSemaphore;
import org.redisson.api.RRateLimiter;
import org.redisson.api.RateType;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;

/**
 * The peers, each called directly, with no aspect or expression in front. Their per-key objects are made once and kept,
 * and their Redis keys have the same text as ours.
 */
final class Peers {

    private static final String COUNTER = """
            local count = redis.call('INCR', KEYS[1])
            if count == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
            return count
            """;

    private Peers() {}

    static Contender open(String name, Redis redis, long max, Duration window) {
        return switch (name) {
            case "bucket4j" -> bucket4j(redis, max, window, Optimization.NONE_OPTIMIZED);
            case "bucket4j-batching" -> bucket4j(redis, max, window, Optimizations.batching());
            case "bucket4j-delaying" ->
                bucket4j(redis, max, window, Optimizations.delaying(new DelayParameters(1000, Duration.ofMillis(50))));
            case "redisson" -> redisson(redis, max, window);
            case "redisson-semaphore" -> semaphore(redis, max);
            case "lua" -> onLettuce(redis, max, window);
            default -> byHand(name, redis, max, window);
        };
    }

    private static String key(String user) {
        return "limiter:bench:api:f30d:{" + user + "}";
    }

    private static Contender bucket4j(Redis redis, long max, Duration window, Optimization optimization) {
        LettuceBuckets client = new LettuceBuckets(redis);
        ProxyManager<byte[]> proxies = client.getProxyManager("buckets");
        BucketConfiguration configuration = BucketConfiguration.builder()
                .addLimit(limit -> limit.capacity(max).refillIntervally(max, window))
                .build();
        Map<String, Bucket> buckets = new ConcurrentHashMap<>();
        Function<String, Bucket> create = user -> proxies.builder()
                .withOptimization(optimization)
                .build(key(user).getBytes(StandardCharsets.UTF_8), () -> configuration);
        return new Contender(user -> buckets.computeIfAbsent(user, create).tryConsume(1), client::close);
    }

    private static RedissonClient redissonClient(Redis redis) {
        Config config = new Config();
        config.useSingleServer().setAddress("redis://" + Redis.HOST + ":" + redis.port());
        return Redisson.create(config);
    }

    private static Contender semaphore(Redis redis, long max) {
        RedissonClient client = redissonClient(redis);
        Map<String, RPermitExpirableSemaphore> semaphores = new ConcurrentHashMap<>();
        Function<String, RPermitExpirableSemaphore> create = user -> {
            RPermitExpirableSemaphore semaphore = client.getPermitExpirableSemaphore(key(user));
            semaphore.trySetPermits(Math.toIntExact(max));
            return semaphore;
        };
        return new Contender(
                user -> {
                    RPermitExpirableSemaphore semaphore = semaphores.computeIfAbsent(user, create);
                    String permit = semaphore
                            .tryAcquireAsync(0, 10, TimeUnit.SECONDS)
                            .toCompletableFuture()
                            .join();
                    return permit != null && semaphore.tryRelease(permit);
                },
                client::shutdown);
    }

    private static Contender redisson(Redis redis, long max, Duration window) {
        RedissonClient client = redissonClient(redis);
        Map<String, RRateLimiter> limiters = new ConcurrentHashMap<>();
        Function<String, RRateLimiter> create = user -> {
            RRateLimiter limiter = client.getRateLimiter(key(user));
            limiter.trySetRate(RateType.OVERALL, max, window, window);
            return limiter;
        };
        return new Contender(user -> limiters.computeIfAbsent(user, create).tryAcquire(), client::shutdown);
    }

    private static Contender onLettuce(Redis redis, long max, Duration window) {
        RedisClient client = RedisClient.create("redis://" + Redis.HOST + ":" + redis.port());
        RedisCommands<String, String> commands = client.connect().sync();
        String sha = commands.scriptLoad(COUNTER);
        String millis = Long.toString(window.toMillis());
        return new Contender(
                user -> commands.<Long>evalsha(sha, ScriptOutputType.INTEGER, new String[] {key(user)}, millis) <= max,
                client::shutdown);
    }

    private static Contender byHand(String name, Redis redis, long max, Duration window) {
        LettuceConnectionFactory factory = new LettuceConnectionFactory(Redis.HOST, redis.port());
        factory.start();
        StringRedisTemplate template = new StringRedisTemplate(factory);
        ToLongFunction<String> count = switch (name) {
            case "incr-ttl" ->
                key -> {
                    long used = requireNonNull(template.opsForValue().increment(key));
                    if (template.getExpire(key, TimeUnit.MILLISECONDS) == -1) {
                        template.expire(key, window);
                    }
                    return used;
                };
            case "incr-bucket" ->
                key -> {
                    String bucket = key + ":" + System.currentTimeMillis() / window.toMillis();
                    long used = requireNonNull(template.opsForValue().increment(bucket));
                    template.expire(bucket, window);
                    return used;
                };
            default -> throw new IllegalArgumentException(name);
        };
        return new Contender(user -> count.applyAsLong(key(user)) <= max, factory::destroy);
    }
}
