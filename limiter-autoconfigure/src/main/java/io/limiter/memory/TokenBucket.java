package io.limiter.memory;

import io.limiter.RateLimit;
import io.limiter.spi.Claim;
import java.util.concurrent.TimeUnit;

/** The bucket regains max permits per window, one at a time. It stores what is missing, so a new max applies at once. */
final class TokenBucket extends Counter {

    private static final long CENTURY_MICROS = TimeUnit.DAYS.toMicros(100 * 365);

    private long missing;
    private long missingSince;

    TokenBucket(RateLimit limit) {
        super(limit);
    }

    @Override
    public long used(Claim claim, long now) {
        return missing == 0 ? 0 : Math.max(0, missing - regainedIn(claim, now - missingSince));
    }

    /** The stamp is the time at which the bucket starts to regain these very permits. */
    @Override
    public long take(Claim claim, long permits, long now) {
        refill(claim, now);
        long stamp = missingSince + refillMicros(claim, missing);
        missing += permits;
        return stamp;
    }

    /** What the bucket has already regained of them, whole permits and part of one, is not given a second time. */
    @Override
    public void give(Claim claim, long permits, long stamp, long now) {
        long late = Math.max(0, now - stamp);
        long regained = regainedIn(claim, late);
        if (regained < permits) {
            refill(claim, now);
            missing = Math.max(0, missing - permits + regained);
            missingSince = Math.min(now, missingSince + late - refillMicros(claim, regained));
        }
    }

    @Override
    public void resume(Claim claim, long used, long since, long at, long resetAt) {
        // An empty bucket may be in debt, which shows only in the time that it takes to fill.
        missing = used < claim.capacity() ? used : Math.max(used, regainedIn(claim, resetAt - at));
        missingSince = Math.min(at, resetAt - refillMicros(claim, missing));
    }

    @Override
    long waitMillis(Claim claim, long permits, long now) {
        long lacking = missing + permits - claim.capacity();
        return lacking <= 0 ? 0 : millisIn(missingSince + refillMicros(claim, lacking) - now);
    }

    // Progress towards the next permit is kept.
    private void refill(Claim claim, long now) {
        long left = used(claim, now);
        missingSince = left == 0 ? now : missingSince + refillMicros(claim, missing - left);
        missing = left;
    }

    private long regainedIn(Claim claim, long micros) {
        return scale(Math.max(0, micros), claim.max(), windowMillis() * 1000);
    }

    static long refillMicros(Claim claim, long permits) {
        long window = claim.limit().window().length().toMillis() * 1000;
        return Math.min(CENTURY_MICROS, scaleUp(permits, window, claim.max()));
    }
}
