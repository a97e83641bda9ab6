package io.limiter.benchmarks;

import com.giffing.bucket4j.spring.boot.starter.config.cache.AbstractCacheResolverTemplate;
import com.giffing.bucket4j.spring.boot.starter.config.cache.SyncCacheResolver;
import io.github.bucket4j.distributed.ExpirationAfterWriteStrategy;
import io.github.bucket4j.distributed.proxy.AbstractProxyManager;
import io.github.bucket4j.redis.lettuce.Bucket4jLettuce;
import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisClient;
import io.lettuce.core.cluster.RedisClusterClient;
import java.nio.charset.StandardCharsets;
import java.time.Duration;

/** Bucket4j on Lettuce. Its starter offers that to WebFlux only, and takes it for MVC as a resolver of one's own. */
final class LettuceBuckets extends AbstractCacheResolverTemplate<byte[]> implements SyncCacheResolver, AutoCloseable {

    private final AbstractRedisClient client;

    LettuceBuckets(Redis redis) {
        String uri = "redis://" + Redis.HOST + ":" + redis.port();
        client = redis.isCluster() ? RedisClusterClient.create(uri) : RedisClient.create(uri);
    }

    @Override
    public AbstractProxyManager<byte[]> getProxyManager(String cacheName) {
        return (client instanceof RedisClusterClient cluster
                        ? Bucket4jLettuce.casBasedBuilder(cluster)
                        : Bucket4jLettuce.casBasedBuilder((RedisClient) client))
                .expirationAfterWrite(
                        ExpirationAfterWriteStrategy.basedOnTimeForRefillingBucketUpToMax(Duration.ofSeconds(10)))
                .build();
    }

    @Override
    public byte[] castStringToCacheKey(String key) {
        return key.getBytes(StandardCharsets.UTF_8);
    }

    @Override
    public boolean isAsync() {
        return false;
    }

    @Override
    public void close() {
        client.shutdown();
    }
}
