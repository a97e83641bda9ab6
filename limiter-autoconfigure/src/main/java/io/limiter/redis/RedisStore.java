package io.limiter.redis;

import io.limiter.redis.client.ClientListener;
import io.limiter.redis.client.Fault;
import io.limiter.redis.client.PipelinedClient;
import io.limiter.spi.AtomicCounterStrategy;
import io.limiter.spi.CounterStrategy;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/** The built-in strategies, over connections of their own that have the settings of the application's. */
public final class RedisStore {

    /** The strategies that run in a script, and count over a window. */
    public static final List<String> ATOMIC = List.of("fixed-window", "sliding-window", "sliding-log", "token-bucket");

    /** The strategy that runs in a script, and counts calls in progress. */
    public static final String CONCURRENCY = "concurrency";

    /** The strategies of plain commands. */
    public static final List<String> PLAIN = List.of("ttl-repair", "time-bucket");

    private final List<ClientListener> listeners = new CopyOnWriteArrayList<>();
    private final KeyFormat keys;
    private final Duration timeout;
    private final FaultLog log;
    private final PipelinedClient client;
    private final ScriptStrategy atomic;
    private final Map<String, CounterStrategy> plain;

    /**
     * How keys are named, and how long calls wait.
     *
     * @param application {@code spring.application.name}, or empty
     */
    public record Settings(String keyPrefix, String application, Duration timeout) {}

    /** Starts to connect, in the background. */
    public RedisStore(Supplier<RedisConnectionFactory> factory, Settings settings) {
        this(factory, settings, new Scripts(Scripts.source("clock")));
    }

    RedisStore(Supplier<RedisConnectionFactory> factory, Settings settings, Scripts scripts) {
        this.keys = new KeyFormat(settings.keyPrefix(), settings.application());
        this.timeout = settings.timeout();
        this.log = new FaultLog(new Remedies(settings.keyPrefix()));
        this.client = new PipelinedClient(
                factory, new PipelinedClient.Settings(settings.timeout(), keys.probePrefix()), new Events());
        this.atomic = new ScriptStrategy(keys, scripts, client);
        this.plain = Map.of(
                "ttl-repair", new TtlRepairStrategy(keys, client), "time-bucket", new TimeBucketStrategy(keys, client));
        client.start();
    }

    /** Serves all strategies of the script, so that limits with different ones can be taken together. */
    public AtomicCounterStrategy atomic() {
        return atomic;
    }

    /** The strategies of plain commands, by name. */
    public Map<String, CounterStrategy> plain() {
        return plain;
    }

    /** To start it, stop it, and wait for its connection. */
    public PipelinedClient client() {
        return client;
    }

    /** The listener hears of batches, and of the limits whose calls are shed. */
    public void addListener(ClientListener listener) {
        listeners.add(listener);
    }

    /** What is wrong at present, one sentence each. Empty when all is well. */
    public List<String> faults() {
        return log.descriptions();
    }

    /** Whether calls to some node are no longer waiting for it. */
    public boolean isBreakerOpen() {
        return log.has(Fault.Type.UNAVAILABLE);
    }

    KeyFormat keys() {
        return keys;
    }

    Duration timeout() {
        return timeout;
    }

    private final class Events implements ClientListener {

        @Override
        public void onBatch(int operations, long nanos) {
            listeners.forEach(listener -> listener.onBatch(operations, nanos));
        }

        @Override
        public void onShed(String limit) {
            listeners.forEach(listener -> listener.onShed(limit));
        }

        @Override
        public void onFaults(Set<Fault> faults) {
            log.update(faults);
            listeners.forEach(listener -> listener.onFaults(faults));
        }
    }
}
