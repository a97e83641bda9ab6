package io.limiter.autoconfigure;

import io.limiter.limits.Trait;
import io.limiter.memory.MemoryStore;
import io.limiter.memory.Ticker;
import io.limiter.redis.RedisStore;
import io.limiter.spi.CounterStrategy;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;

/** The store that the properties choose, behind the built-in strategies. */
final class Backend implements AutoCloseable {

    private final MemoryStore memory;
    private final Map<String, CounterStrategy> strategies = new HashMap<>();
    private final @Nullable RedisStore redis;

    Backend(LimiterProperties properties, String application, Ticker ticker, ListableBeanFactory beans) {
        memory = new MemoryStore(ticker);
        if (!properties.enabled() || properties.store() == LimiterProperties.Store.MEMORY) {
            redis = null;
            Trait.builtInStrategies()
                    .forEach(name -> strategies.put(name, Trait.ATOMIC.isOf(name) ? memory : memory.plain()));
            return;
        }
        RedisStore store = new RedisStore(
                () -> ConnectionFactories.find(properties.redis().url(), beans),
                new RedisStore.Settings(properties.keyPrefix(), application, properties.timeout()));
        RedisStore.ATOMIC.forEach(name -> strategies.put(name, store.atomic()));
        strategies.put(RedisStore.CONCURRENCY, store.atomic());
        strategies.putAll(store.plain());
        redis = store;
    }

    Map<String, CounterStrategy> strategies() {
        return strategies;
    }

    MemoryStore memory() {
        return memory;
    }

    Optional<RedisStore> redis() {
        return Optional.ofNullable(redis);
    }

    /** Disconnects. */
    @Override
    public void close() {
        redis().ifPresent(store -> store.client().stop());
    }
}
