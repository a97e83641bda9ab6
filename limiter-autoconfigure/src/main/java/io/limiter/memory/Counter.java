package io.limiter.memory;

import io.limiter.RateLimit;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.math.BigInteger;

/**
 * One key's count under one algorithm, with its penalty or pause. Each subclass answers as the Lua file of its name does. Times
 * are epoch microseconds. It is not thread-safe.
 */
public abstract sealed class Counter permits FixedWindow, SlidingWindow, SlidingLog, TokenBucket, Concurrency {

    private final RateLimit openedUnder;
    private long penaltyEndsMillis;

    Counter(RateLimit limit) {
        this.openedUnder = limit;
    }

    /**
     * An empty counter. An application's own strategy is taken for a fixed window, or for a bucket if it has a burst.
     *
     * @param mostGrants how many grants a sliding log keeps apart
     */
    public static Counter of(RateLimit limit, int mostGrants) {
        return switch (limit.strategy()) {
            case "sliding-window" -> new SlidingWindow(limit);
            case "sliding-log" -> new SlidingLog(limit, mostGrants);
            case "token-bucket" -> new TokenBucket(limit);
            case "concurrency" -> new Concurrency(limit);
            case "time-bucket" -> new FixedWindow(limit, true);
            default -> limit.burst() == null ? new FixedWindow(limit, false) : new TokenBucket(limit);
        };
    }

    /** Whether two versions of a limit use the same counters. Another window or strategy starts fresh ones. */
    public static boolean isShared(RateLimit one, RateLimit other) {
        return (one.lease() != null || one.window().equals(other.window()))
                && one.strategy().equals(other.strategy());
    }

    /**
     * The stamp for giving back all but the first {@code kept} permits of a grant. A bucket regains permits in the order
     * in which they were taken, so it starts on the rest that much later. A sliding window tells this from a refund by
     * the sign.
     */
    public static long stampPast(Claim claim, long stamp, long kept) {
        return switch (claim.limit().strategy()) {
            case "token-bucket" -> stamp + TokenBucket.refillMicros(claim, kept);
            case "sliding-window" -> kept == 0 ? stamp : -stamp;
            default -> stamp;
        };
    }

    /** The permits in use. It can be above the capacity. */
    public abstract long used(Claim claim, long now);

    /** Charges permits whether or not there is room, and returns a stamp for {@link #give}. */
    public abstract long take(Claim claim, long permits, long now);

    /** Takes permits off again, unless their window is over. */
    public abstract void give(Claim claim, long permits, long stamp, long now);

    /**
     * Makes an empty counter continue one that is known only by its usage.
     *
     * @param since when the first of the used permits was probably taken
     * @param at when so many were in use
     * @param resetAt when all of them are back
     */
    public abstract void resume(Claim claim, long used, long since, long at, long resetAt);

    /** Milliseconds until so many permits are free. */
    abstract long waitMillis(Claim claim, long permits, long now);

    /** The stamp of an answer that takes nothing. */
    long idleStamp(Claim claim, long now) {
        return 0;
    }

    /** Answers a claim, and if its cost fits takes {@code permits}. With 0 it only looks, but may start a penalty. */
    public final Count decide(Claim claim, long permits, long now) {
        long nowMillis = now / 1000;
        long penalty = claim.limit().penalty().toMillis();
        long penaltyLeft = penalty == 0 && !claim.limit().outbound() ? 0 : Math.max(0, penaltyEndsMillis - nowMillis);
        long room = Math.max(0, claim.capacity() - used(claim, now));
        boolean fits = claim.cost() <= room;
        long stamp = idleStamp(claim, now);
        if (fits && permits > 0 && penaltyLeft == 0) {
            stamp = take(claim, permits, now);
            room = Math.max(0, room - permits);
        }
        long retry = fits && room > 0 ? 0 : waitMillis(claim, fits ? 1 : claim.cost(), now);
        if (!fits
                && penalty > 0
                && penaltyLeft == 0
                && retry > claim.limit().maxWait().toMillis()) {
            penaltyEndsMillis = nowMillis + penalty;
            penaltyLeft = penalty;
        }
        long reset = waitMillis(claim, claim.capacity(), now);
        return penaltyLeft == 0
                ? new Count(fits, room, retry, reset, stamp)
                : new Count(claim.cost() == 0, 0, Math.max(retry, penaltyLeft), Math.max(reset, penaltyLeft), stamp);
    }

    /** {@code a * b / c} rounded down, exactly. A result too large to matter is capped. */
    static long scale(long a, long b, long c) {
        return divide(a, b, c, 0);
    }

    /** {@code a * b / c} rounded up, exactly. A result too large to matter is capped. */
    public static long scaleUp(long a, long b, long c) {
        return divide(a, b, c, c - 1);
    }

    final void pauseUntil(long millis) {
        penaltyEndsMillis = Math.max(penaltyEndsMillis, millis);
    }

    final boolean counts(RateLimit limit) {
        return isShared(openedUnder, limit);
    }

    final long windowMillis() {
        return openedUnder.window().length().toMillis();
    }

    /** Whole milliseconds in a span of microseconds, rounded up. 0 for a span that is over. */
    static long millisIn(long micros) {
        return micros <= 0 ? 0 : (micros + 999) / 1000;
    }

    private static long divide(long a, long b, long c, long rounding) {
        long most = Long.MAX_VALUE / 4;
        if ((double) a * b < most) {
            return (a * b + rounding) / c;
        }
        return BigInteger.valueOf(a)
                .multiply(BigInteger.valueOf(b))
                .add(BigInteger.valueOf(rounding))
                .divide(BigInteger.valueOf(c))
                .min(BigInteger.valueOf(most))
                .longValue();
    }
}
