package io.limiter.redis;

import java.time.Duration;
import java.util.concurrent.ScheduledExecutorService;

/** What every lane and link works with. */
record ConnectionContext(
        Connector connector,
        ScheduledExecutorService timer,
        Duration timeout,
        Scripts scripts,
        ServerErrorTracker rejections,
        RedisStore.TripListener listener) {

    /**
     * How often lanes and links are looked after. They measure time by adding up ticks, so that a paused or starved JVM
     * does not blame Redis for its own delay.
     */
    static final long TICK_MILLIS = 20;
}
