package io.limiter.redis;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/**
 * Opens wires with the TLS, credentials and database of the application's connection factory.
 *
 * <p>The factory's own connections will not do: they send commands again after a reconnect, which would charge twice,
 * wait up to a minute, and are shared with whatever else the application asks of Redis.
 */
abstract class Connector {

    /** How long one attempt to connect may go on. No call waits for it. */
    static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(5);

    private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
    private static final long LEAST_WORK_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    private final Set<Thread> threads = ConcurrentHashMap.newKeySet();

    static Connector of(RedisConnectionFactory factory) {
        return factory instanceof LettuceConnectionFactory lettuce
                ? new LettuceConnector(lettuce)
                : new JedisConnector((JedisConnectionFactory) factory);
    }

    /** Does not block. */
    abstract CompletableFuture<Connection> connect(Endpoint endpoint);

    abstract void close();

    /** Makes the threads of the client, so that {@link #awaitIdle} knows them. */
    final ThreadFactory threadFactory(String name) {
        return task -> {
            threads.removeIf(thread -> thread.getState() == Thread.State.TERMINATED);
            Thread thread = new Thread(task, "limiter-" + name);
            thread.setDaemon(true);
            threads.add(thread);
            return thread;
        };
    }

    /** Returns once {@code done}, or once the client's threads have had next to nothing to do for a second. */
    final void awaitIdle(BooleanSupplier done) {
        long worked = 0;
        long idleSince = System.nanoTime();
        while (!done.getAsBoolean() && System.nanoTime() - idleSince < IDLE_NANOS) {
            LockSupport.parkNanos(POLL_NANOS);
            ThreadMXBean usage = ManagementFactory.getThreadMXBean();
            long work = threads.stream()
                    .mapToLong(thread -> usage.getThreadCpuTime(thread.getId()))
                    .sum();
            if (work - worked > LEAST_WORK_NANOS) {
                worked = work;
                idleSince = System.nanoTime();
            }
        }
    }
}
