package io.limiter.redis.client;

import java.time.Duration;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/**
 * Runs operations on the Redis that a connection factory points at, over connections of its own. Any
 * thread may use it.
 */
public final class PipelinedClient {

    private static final String STOPPED = "the application context is stopped";

    /** Durable operations that arrived while it was stopped. Nothing new is granted meanwhile, which bounds them. */
    private final Queue<Operation<?>> held = new ConcurrentLinkedQueue<>();

    private final Supplier<RedisConnectionFactory> factory;
    private final Settings settings;
    private final ClientListener listener;
    private volatile @Nullable ClientLoop running;

    /**
     * How it behaves.
     *
     * @param timeout how long callers wait for an operation
     * @param keyPrefix the start of the short-lived keys that it writes to learn about the server
     */
    public record Settings(Duration timeout, String keyPrefix) {}

    /** Only the factory's settings are used, and they are read again at each start. */
    public PipelinedClient(Supplier<RedisConnectionFactory> factory, Settings settings, ClientListener listener) {
        this.factory = factory;
        this.settings = settings;
        this.listener = listener;
    }

    /** Whether the factory is Lettuce's, Jedis's or Redisson's. */
    public static boolean supports(RedisConnectionFactory factory) {
        return Connector.supports(factory);
    }

    /** Starts to connect, in the background. */
    public synchronized void start() {
        if (running == null) {
            Connector connector = Connector.of(factory.get());
            ClientLoop loop = new ClientLoop(
                    Topology.of(connector.configuration()), new ConnectionContext(connector, settings, listener));
            listener.onFaults(Set.of());
            loop.start();
            running = loop;
            for (Operation<?> operation = held.poll(); operation != null; operation = held.poll()) {
                loop.submit(operation);
            }
        }
    }

    /** Waits until Redis has been reached, or has been given up on for now. */
    public void awaitConnection() {
        ClientLoop loop = running;
        if (loop != null) {
            loop.settled().join();
        }
    }

    /** Closes all connections and ends all threads. Operations fail until the next start. */
    public synchronized void stop() {
        ClientLoop loop = running;
        if (loop != null) {
            loop.stop(this::turnAway); // What is answered meanwhile may still be followed by a refund.
            running = null;
            loop.close();
        }
    }

    public boolean isRunning() {
        return running != null;
    }

    /** Returns the operation. */
    public <T> CompletableFuture<T> submit(Operation<T> operation) {
        ClientLoop loop = running;
        if (loop == null) {
            if (operation.delivery() == Operation.Delivery.NORMAL) {
                reportStopped();
            }
            turnAway(operation);
        } else {
            loop.submit(operation);
        }
        return operation;
    }

    /** Whether the key's node answers as it should. If so, an operation that is late has only waited behind others. */
    public boolean isKeepingUp(String key) {
        ClientLoop loop = running;
        return loop != null && loop.isKeepingUp(key);
    }

    /** Which keys one operation may use together. */
    public Sharding sharding() {
        ClientLoop loop = running;
        return loop == null ? Sharding.BY_KEY : loop.sharding();
    }

    private void reportStopped() {
        listener.onFaults(Set.of(new Fault(Fault.Type.UNAVAILABLE, "", "", STOPPED)));
        if (running != null) {
            listener.onFaults(Set.of()); // It was started meanwhile.
        }
    }

    private void turnAway(Operation<?> operation) {
        if (operation.outlasts(new RedisFault(STOPPED))) {
            held.add(operation);
        }
    }
}
