package io.limiter.memory;

import io.limiter.RateLimit;
import io.limiter.spi.Claim;
import java.util.Arrays;

/**
 * A grant counts for exactly one window from its time, which is also its stamp. To bound its size, a full log joins
 * the two grants that are closest in time. The earlier one then returns late, so no more than the max ever passes.
 */
final class SlidingLog extends Counter {

    private final int mostGrants;
    private long[] times = new long[1];
    private long[] amounts = new long[1];
    private int size;

    SlidingLog(RateLimit limit, int mostGrants) {
        super(limit);
        this.mostGrants = mostGrants;
    }

    @Override
    public long used(Claim claim, long now) {
        long used = 0;
        for (int i = size - 1; i >= 0 && returnsAt(i) > now; i--) {
            used += amounts[i];
        }
        return used;
    }

    @Override
    public long take(Claim claim, long permits, long now) {
        while (size > 0 && returnsAt(0) <= now) {
            remove(0);
        }
        if (size > 0 && times[size - 1] >= now) {
            amounts[size - 1] += permits;
            return times[size - 1];
        }
        if (size == mostGrants) {
            joinClosest(now);
        } else if (size == times.length) {
            times = Arrays.copyOf(times, 2 * size);
            amounts = Arrays.copyOf(amounts, 2 * size);
        }
        times[size] = now;
        amounts[size++] = permits;
        return now;
    }

    @Override
    public void give(Claim claim, long permits, long stamp, long now) {
        int grant = 0;
        while (grant < size && times[grant] < stamp) {
            grant++;
        }
        if (grant < size && stamp + windowMillis() * 1000 > now) {
            amounts[grant] -= permits;
            if (amounts[grant] <= 0) {
                remove(grant);
            }
        }
    }

    @Override
    public void resume(Claim claim, long used, long since, long at, long resetAt) {
        long newest = Math.min(at, resetAt - windowMillis() * 1000);
        long span = Math.max(0, newest - since);
        long grants = Math.min(used, mostGrants);
        for (long i = 1; i <= grants; i++) {
            long permits = scale(used, i, grants) - scale(used, i - 1, grants);
            take(claim, permits, newest - scale(span, grants - i, grants));
        }
    }

    @Override
    long waitMillis(Claim claim, long permits, long now) {
        long others = claim.capacity() - permits;
        for (int i = size - 1; i >= 0; i--) {
            others -= amounts[i];
            if (others < 0) {
                return millisIn(returnsAt(i) - now);
            }
        }
        return 0;
    }

    private long returnsAt(int grant) {
        return times[grant] + windowMillis() * 1000;
    }

    // An entry may stand for all grants since the one before it, so that is where the span of a pair begins.
    private void joinClosest(long now) {
        int closest = 0;
        long shortest = times[1] - (now - windowMillis() * 1000);
        for (int i = 1; i < size - 1; i++) {
            if (times[i + 1] - times[i - 1] < shortest) {
                shortest = times[i + 1] - times[i - 1];
                closest = i;
            }
        }
        amounts[closest + 1] += amounts[closest];
        remove(closest);
    }

    private void remove(int grant) {
        size--;
        System.arraycopy(times, grant + 1, times, grant, size - grant);
        System.arraycopy(amounts, grant + 1, amounts, grant, size - grant);
    }
}
