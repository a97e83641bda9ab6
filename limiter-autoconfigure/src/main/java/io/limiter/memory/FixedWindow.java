package io.limiter.memory;

import io.limiter.RateLimit;
import io.limiter.spi.Claim;

/** A window opens at a key's first call and holds max permits. Its end is the stamp. */
final class FixedWindow extends Counter {

    private final boolean alignedToEpoch;
    private long used;
    private long endsMillis;

    FixedWindow(RateLimit limit, boolean alignedToEpoch) {
        super(limit);
        this.alignedToEpoch = alignedToEpoch;
    }

    @Override
    public long used(Claim claim, long now) {
        return isOpen(now) ? used : 0;
    }

    @Override
    public long take(Claim claim, long permits, long now) {
        used = used(claim, now) + permits;
        endsMillis = idleStamp(claim, now);
        return endsMillis;
    }

    @Override
    public void give(Claim claim, long permits, long stamp, long now) {
        if (stamp == endsMillis) {
            used = Math.max(0, used - permits);
            endsMillis = used == 0 ? 0 : endsMillis;
        }
    }

    @Override
    public void resume(Claim claim, long used, long since, long at, long resetAt) {
        this.used = used;
        this.endsMillis = resetAt / 1000;
    }

    @Override
    long waitMillis(Claim claim, long permits, long now) {
        return used(claim, now) + permits <= claim.capacity() ? 0 : endsMillis - now / 1000;
    }

    @Override
    long idleStamp(Claim claim, long now) {
        long nowMillis = now / 1000;
        long opens = alignedToEpoch ? nowMillis - nowMillis % windowMillis() : nowMillis;
        return isOpen(now) ? endsMillis : claim.limit().window().endMillis(opens);
    }

    private boolean isOpen(long now) {
        return endsMillis > now / 1000;
    }
}
