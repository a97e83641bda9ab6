package io.limiter.engine;

/**
 * Estimates the part of a key's permits that this instance may spend in an outage. It is not thread-safe.
 *
 * <p>Between two answers from Redis, a counter grows by what this instance took and by what the others took. That ratio
 * is the share. But a client that visits the instances in turn makes each believe that it serves the whole key, so the
 * share is capped by the larger of two amounts that cannot be earned many times over:
 *
 * <ul>
 *   <li>An even part, plus this instance's part of the counter's first three permits. Over all instances that adds up
 *       to two wholes. It lets a client of one instance keep all that is left.
 *   <li>What Redis granted this instance in the last window, and a quarter more. It keeps a steady client going when
 *       its counter is empty, as a bucket's is between calls.
 * </ul>
 */
class Share {

    private static final int OPENING_PERMITS = 3;
    private static final int LEAST_SAMPLES = 2;
    private static final int MOST_SAMPLES = 64;
    private static final double NEARLY_ALL = 0.75;
    private static final double HEADROOM = 1.25;

    private float ownGrowth;
    private float totalGrowth;
    private int samples;
    private int opening;
    private long periodStart;
    private long grantedThisPeriod;
    private long grantedLastPeriod;

    /** The counter has grown by {@code total} since the last answer, and {@code own} of that was taken here. */
    final void grew(long own, double total) {
        ownGrowth += own;
        totalGrowth += (float) total;
        if (own > 0 && ++samples == MOST_SAMPLES) {
            samples /= 2;
            ownGrowth /= 2;
            totalGrowth /= 2;
        }
    }

    /** Redis granted permits here, and then had {@code used} in use. */
    final void granted(long permits, long used, long window, long now) {
        opening += (int) Math.max(0, Math.min(used, OPENING_PERMITS) - Math.max(0, used - permits));
        opening = Math.min(opening, OPENING_PERMITS);
        turnPeriod(window, now);
        grantedThisPeriod += permits;
    }

    /**
     * Permits go back, which leaves {@code used} in use. A refunded call may have held the opening ones. The unspent part
     * of a block or of an estimate comes after permits that stay charged.
     */
    final void gaveBack(long permits, boolean wholeCall, long used) {
        opening = (int) Math.min(used, wholeCall ? Math.max(0, opening - permits) : opening);
        grantedThisPeriod = Math.max(0, grantedThisPeriod - permits);
    }

    /** All permits that this instance knew of have returned, so others may have taken the first ones since. */
    final void counterEmptied() {
        opening = 0;
    }

    final void forgetGrowth() {
        ownGrowth = 0;
        totalGrowth = 0;
        samples = 0;
    }

    /** How many of each {@code max} permits are this instance's: at least one. */
    final long partOf(long max, int instances, long window, long now) {
        turnPeriod(window, now);
        double overlap = 1 - (double) (now - periodStart) / window;
        double steady = HEADROOM * (grantedThisPeriod + grantedLastPeriod * overlap) / max;
        double even = 1.0 / instances;
        double share = samples < LEAST_SAMPLES
                ? Math.max(even, steady)
                : Math.min(served(even), Math.max(even + (double) opening / OPENING_PERMITS, steady));
        return Math.max(1, Math.min(max, (long) Math.ceil(share * max - 1e-6)));
    }

    // A ratio within two standard errors of an even part is taken for one, so that chance does not add up.
    private double served(double even) {
        if (ownGrowth > NEARLY_ALL * totalGrowth) {
            return 1;
        }
        double ratio = ownGrowth / totalGrowth;
        return Math.abs(ratio - even) <= 2 * even * Math.sqrt((1 - even) / samples) ? even : ratio;
    }

    private void turnPeriod(long window, long now) {
        long periods = (now - periodStart) / window;
        if (periods > 0) {
            grantedLastPeriod = periods == 1 ? grantedThisPeriod : 0;
            grantedThisPeriod = 0;
            periodStart = periods == 1 ? periodStart + window : now;
        }
    }
}
