package io.limiter.autoconfigure;

import io.limiter.InvalidLimitException;
import io.limiter.engine.MemoryStrategy;
import io.limiter.engine.Prefetcher;
import io.limiter.engine.Threads;
import io.limiter.redis.RedisStore;
import io.limiter.spi.CounterStrategy;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/** The store that the properties choose, behind the built-in strategies. */
final class Backend implements AutoCloseable {

    private final MemoryStrategy memory = new MemoryStrategy();
    private final Map<String, CounterStrategy> strategies = new HashMap<>();
    private final List<RedisStore.TripListener> tripListeners = new CopyOnWriteArrayList<>();
    private final @Nullable RedisStore redis;
    private final @Nullable Prefetcher prefetcher;

    Backend(LimiterProperties properties, String application, Threads threads, ListableBeanFactory beans) {
        if (!properties.enabled() || properties.store() == LimiterProperties.Store.MEMORY) {
            redis = null;
            prefetcher = null;
            RedisStore.ATOMIC.forEach(name -> strategies.put(name, memory));
            RedisStore.PLAIN.forEach(name -> strategies.put(name, memory.withoutRefunds()));
            return;
        }
        RedisStore store = new RedisStore(
                connectionFactory(beans),
                new RedisStore.Settings(properties.keyPrefix(), application, properties.timeout()),
                threads.timer(),
                (jobs, nanos) -> tripListeners.forEach(listener -> listener.onTrip(jobs, nanos)));
        Prefetcher atomic = new Prefetcher(store.atomic(), threads.timer());
        RedisStore.ATOMIC.forEach(name -> strategies.put(name, atomic));
        strategies.putAll(store.plain());
        redis = store;
        prefetcher = atomic;
    }

    Map<String, CounterStrategy> strategies() {
        return strategies;
    }

    MemoryStrategy memory() {
        return memory;
    }

    Optional<RedisStore> redis() {
        return Optional.ofNullable(redis);
    }

    void onTrip(RedisStore.TripListener listener) {
        tripListeners.add(listener);
    }

    @Override
    public void close() {
        Optional.ofNullable(prefetcher).ifPresent(Prefetcher::close);
        redis().ifPresent(RedisStore::close);
    }

    private static RedisConnectionFactory connectionFactory(ListableBeanFactory beans) {
        RedisConnectionFactory factory =
                beans.getBeanProvider(RedisConnectionFactory.class).getIfUnique();
        if (factory == null && beans.containsBean("redisConnectionFactory")) {
            factory = beans.getBean("redisConnectionFactory", RedisConnectionFactory.class);
        }
        if (factory == null) {
            throw new InvalidLimitException(
                    "The limiter needs one RedisConnectionFactory, and found "
                            + Arrays.toString(beans.getBeanNamesForType(RedisConnectionFactory.class)) + ".",
                    "Mark one as @Primary. In a test without Redis, set limiter.store=memory.");
        }
        return AopProxyUtils.getSingletonTarget(factory) instanceof RedisConnectionFactory target ? target : factory;
    }
}
