package io.limiter.redis.client;

import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.commons.logging.LogFactory;

/** What all parts of one running client share: its settings, its event loop and the loop's time. */
final class ConnectionContext {

    static final long TICK_MILLIS = 10;

    private final AtomicLong now = new AtomicLong();
    private final Incidents incidents = new Incidents(now::get);
    private final ThreadPoolExecutor shedding = new ThreadPoolExecutor(
            0,
            1,
            30,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(2 * FairQueue.CAPACITY),
            Connector.threads("redis-shed"),
            (task, _) -> task.run());
    private final Connector connector;
    private final PipelinedClient.Settings settings;
    private final ClientListener listener;
    private volatile Sharding sharding = Sharding.BY_KEY;

    ConnectionContext(Connector connector, PipelinedClient.Settings settings, ClientListener listener) {
        this.connector = connector;
        this.settings = settings;
        this.listener = listener;
    }

    /** The loop's time, in milliseconds. Any thread may read it. */
    long now() {
        return now.get();
    }

    void tick() {
        now.addAndGet(TICK_MILLIS);
    }

    /** Runs a task on the loop, later. Any thread may call it. Once the client has stopped, the task is dropped. */
    void execute(Runnable task) {
        try {
            connector.loop().execute(task);
        } catch (RejectedExecutionException stopped) {
            LogFactory.getLog(ConnectionContext.class).trace("The client has stopped", stopped);
        }
    }

    /** Fails shed operations. In a flood that is so much work that the loop would have no time left for the others. */
    Executor shedding() {
        return shedding;
    }

    /** Closes the connections, and ends the threads. */
    void close() {
        connector.close();
        shedding.shutdown();
    }

    Connector connector() {
        return connector;
    }

    Duration timeout() {
        return settings.timeout();
    }

    long timeoutMillis() {
        return settings.timeout().toMillis();
    }

    /** How long a node may take to connect before it counts as unavailable. That takes several round trips. */
    long connectMillis() {
        return Math.clamp(8 * timeoutMillis(), 3000, 10_000);
    }

    String keyPrefix() {
        return settings.keyPrefix();
    }

    ClientListener listener() {
        return listener;
    }

    Incidents incidents() {
        return incidents;
    }

    /** Until it is known, the safe assumption. Any thread may read it. */
    Sharding sharding() {
        return sharding;
    }

    void sharding(Sharding found) {
        sharding = found;
    }
}
