package io.limiter.memory;

import io.limiter.RateLimit;
import io.limiter.spi.Claim;

/** Windows are aligned to the epoch. Usage is this window's count, plus the last one's weighted by its overlap. */
final class SlidingWindow extends Counter {

    private long endsMillis;
    private long last;
    private long current;

    SlidingWindow(RateLimit limit) {
        super(limit);
    }

    @Override
    public long used(Claim claim, long now) {
        return current(now) + scaleUp(last(now), millisLeft(now), windowMillis());
    }

    @Override
    public long take(Claim claim, long permits, long now) {
        last = last(now);
        current = current(now) + permits;
        endsMillis = end(now);
        return endsMillis;
    }

    /** A negative stamp corrects an estimate, which is still worth doing while its window is the last one. */
    @Override
    public void give(Claim claim, long permits, long stamp, long now) {
        if (Math.abs(stamp) == end(now)) {
            take(claim, -Math.min(permits, current(now)), now);
        } else if (-stamp == end(now) - windowMillis()) {
            take(claim, 0, now);
            last = Math.max(0, last - permits);
        }
    }

    @Override
    public void resume(Claim claim, long used, long since, long at, long resetAt) {
        long span = (at - since) / 1000;
        long elapsed = windowMillis() - millisLeft(at);
        endsMillis = end(at);
        current = span <= elapsed ? used : scaleUp(used, elapsed, span);
        last = scale(used - current, windowMillis(), millisLeft(at));
    }

    @Override
    long waitMillis(Claim claim, long permits, long now) {
        long others = claim.capacity() - permits;
        long used = current(now);
        if (used > others) { // This window's count must fade too, during the next one.
            return millisLeft(now) + windowMillis() - scale(others, windowMillis(), used);
        }
        return used + last(now) <= others
                ? 0
                : Math.max(0, millisLeft(now) - scale(others - used, windowMillis(), last(now)));
    }

    private long current(long now) {
        return endsMillis == end(now) ? current : 0;
    }

    private long last(long now) {
        if (endsMillis == end(now)) {
            return last;
        }
        return endsMillis == end(now) - windowMillis() ? current : 0;
    }

    private long millisLeft(long now) {
        return windowMillis() - now / 1000 % windowMillis();
    }

    private long end(long now) {
        return now / 1000 + millisLeft(now);
    }
}
