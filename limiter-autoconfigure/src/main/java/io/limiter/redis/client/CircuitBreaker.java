package io.limiter.redis.client;

import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** Whether calls wait for a node, and when to try it next. Times are the loop's, in milliseconds. */
final class CircuitBreaker {

    private static final long FIRST_PAUSE = 80;

    /** Short enough to find a node within 2 s of its return. */
    private static final long LONGEST_PAUSE = 1400;

    /** A refused login will not pass by itself, and each try may cost an identity provider a token. */
    private static final long LONGEST_PAUSE_AFTER_LOGIN = 15_000;

    /** A node that fails again sooner than this goes on with the longer pauses. */
    private static final long STABLE = 2000;

    private final RandomGenerator random;
    private volatile @Nullable RedisFault outage;
    private long pause;
    private long nextProbe;
    private long closedAt;

    CircuitBreaker(RandomGenerator random) {
        this.random = random;
    }

    /** Why it is open, or null if it is closed. Any thread may ask. */
    @Nullable
    RedisFault outage() {
        return outage;
    }

    /** Opens it, or gives the open breaker a newer reason. */
    void open(RedisFault reason, long now) {
        boolean wasClosed = outage == null;
        outage = reason;
        if (wasClosed) {
            pause = now - closedAt > STABLE ? 0 : pause;
            backOff(reason, now);
        }
    }

    void close(long now) {
        if (outage != null) {
            outage = null;
            closedAt = now;
        }
    }

    /** Whether it is time for a probe. If so, the next one is put off for longer. */
    boolean tryProbe(long now) {
        RedisFault reason = outage;
        if (reason == null || now < nextProbe) {
            return false;
        }
        backOff(reason, now);
        return true;
    }

    // The jitter keeps instances that failed together from coming back together.
    private void backOff(RedisFault reason, long now) {
        long longest = reason.isRefusedLogin() ? LONGEST_PAUSE_AFTER_LOGIN : LONGEST_PAUSE;
        pause = Math.min(longest, Math.max(FIRST_PAUSE, 2 * pause));
        nextProbe = now + random.nextLong(pause / 2, pause + 1);
    }
}
