package io.limiter.redis;

import io.limiter.spi.AtomicCounterStrategy;
import io.limiter.spi.Claim;
import io.limiter.spi.CounterStrategy;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ScheduledExecutorService;
import java.util.stream.Stream;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/** The built-in strategies, over a connection of their own that has the settings of the application's. */
public final class RedisStore implements AutoCloseable {

    /** The strategies that run in a script. */
    public static final List<String> ATOMIC = List.of("fixed-window", "sliding-window", "sliding-log", "token-bucket");

    /** The strategies of plain commands. */
    public static final List<String> PLAIN = List.of("ttl-repair", "time-bucket");

    private final Connector connector;
    private final ServerErrorTracker rejections;
    private final SlotRouter shards;
    private final KeyFormat keys;
    private final ScriptStrategy atomic;
    private final Map<String, CounterStrategy> plain;

    /** Hears of each round trip to Redis, on the thread that read the reply. */
    @FunctionalInterface
    public interface TripListener {
        void onTrip(int jobs, long nanos);
    }

    /** {@code application} is {@code spring.application.name}, or empty. */
    public record Settings(String keyPrefix, String application, Duration timeout) {}

    /** Starts to connect, in the background. */
    public RedisStore(
            RedisConnectionFactory factory, Settings settings, ScheduledExecutorService timer, TripListener listener) {
        this(factory, settings, timer, listener, new Scripts(Scripts.source("clock")));
    }

    RedisStore(
            RedisConnectionFactory factory,
            Settings settings,
            ScheduledExecutorService timer,
            TripListener listener,
            Scripts scripts) {
        Topology deployment = Topology.of(factory);
        this.connector = Connector.of(factory);
        this.keys = new KeyFormat(settings.keyPrefix(), settings.application());
        this.rejections = new ServerErrorTracker(new Remedies(settings.keyPrefix()), this::probe);
        this.shards = new SlotRouter(
                deployment, new ConnectionContext(connector, timer, settings.timeout(), scripts, rejections, listener));
        this.atomic = new ScriptStrategy(keys, shards);
        this.plain = Map.of(
                "ttl-repair", new TtlRepairStrategy(keys, shards), "time-bucket", new TimeBucketStrategy(keys, shards));
        shards.start();
    }

    /** Serves all four atomic strategies, so that limits with different ones can be taken together. */
    public AtomicCounterStrategy atomic() {
        return atomic;
    }

    /** The strategies of plain commands, by name. */
    public Map<String, CounterStrategy> plain() {
        return plain;
    }

    /**
     * Waits while the JVM is still loading the Redis client, which would otherwise pass for an outage. It does not wait
     * for Redis: a second without any work of the client's ends it.
     */
    public void awaitWarmUp() {
        connector.awaitIdle(shards::hasSettled);
        shards.arm();
    }

    /** What is wrong at present, one sentence each. Empty when all is well. */
    public List<String> faults() {
        return Stream.concat(shards.outages().stream(), rejections.descriptions().stream())
                .toList();
    }

    /** Whether calls to some node are no longer waiting for it. */
    public boolean isBreakerOpen() {
        return !shards.outages().isEmpty();
    }

    @Override
    public void close() {
        shards.close();
        connector.close();
    }

    private CompletionStage<?> probe(Claim claim) {
        return plain.getOrDefault(claim.limit().strategy(), atomic).acquire(claim);
    }
}
