package io.limiter.autoconfigure;

import io.limiter.engine.MemoryStrategy;
import io.limiter.engine.Prefetcher;
import io.limiter.engine.Threads;
import io.limiter.redis.RedisStore;
import io.limiter.spi.CounterStrategy;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;

/** The store that the properties choose, behind the built-in strategies. */
final class Backend implements AutoCloseable {

    private final MemoryStrategy memory = new MemoryStrategy();
    private final Map<String, CounterStrategy> strategies = new HashMap<>();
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
                () -> ConnectionFactories.find(properties.redis().url(), beans),
                new RedisStore.Settings(properties.keyPrefix(), application, properties.timeout()));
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

    /** Returns the permits that are held, and disconnects. */
    @Override
    public void close() {
        Optional.ofNullable(prefetcher).ifPresent(Prefetcher::close);
        redis().ifPresent(store -> store.client().stop());
    }
}
