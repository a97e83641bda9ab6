package io.limiter.redis;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * Each atomic strategy as its description reads, in exact arithmetic and with no thought for speed. Times are epoch
 * microseconds. A model says only how many permits are free; waits follow from that.
 */
abstract class Model {

    final long window;

    /** A grant; {@code mark} is whatever its model needs in order to refund it. */
    static final class Grant {
        long time;
        long permits;
        long mark;
    }

    Model(long windowMicros) {
        this.window = windowMicros;
    }

    static Model of(String strategy, long windowMicros) {
        return switch (strategy) {
            case "fixed-window" -> new FixedWindow(windowMicros);
            case "sliding-window" -> new SlidingWindow(windowMicros);
            case "sliding-log" -> new SlidingLog(windowMicros);
            default -> new TokenBucket(windowMicros);
        };
    }

    abstract long used(long now, long max);

    abstract void take(Grant grant, long max);

    abstract void give(Grant grant, long now, long max);

    static long ratio(long a, long b, long c, RoundingMode rounding) {
        return BigDecimal.valueOf(a)
                .multiply(BigDecimal.valueOf(b))
                .divide(BigDecimal.valueOf(c), 0, rounding)
                .min(BigDecimal.valueOf(Long.MAX_VALUE / 4))
                .longValueExact();
    }

    /** Keeps every grant, and sums those that still count. */
    private abstract static class Ledger extends Model {

        final List<Grant> grants = new ArrayList<>();

        Ledger(long window) {
            super(window);
        }

        long sum(Predicate<Grant> counts) {
            return grants.stream()
                    .filter(counts)
                    .mapToLong(grant -> grant.permits)
                    .sum();
        }

        @Override
        void take(Grant grant, long max) {
            grants.add(grant);
        }

        @Override
        void give(Grant grant, long now, long max) {
            grants.remove(grant);
        }
    }

    private static final class FixedWindow extends Ledger {

        FixedWindow(long window) {
            super(window);
        }

        @Override
        long used(long now, long max) {
            return sum(grant -> grant.mark > now);
        }

        @Override
        void take(Grant grant, long max) {
            grant.mark = grants.stream()
                    .mapToLong(open -> open.mark)
                    .filter(end -> end > grant.time)
                    .findAny()
                    .orElse(grant.time / 1000 * 1000 + window);
            super.take(grant, max);
        }
    }

    private static final class SlidingWindow extends Ledger {

        SlidingWindow(long window) {
            super(window);
        }

        @Override
        long used(long now, long max) {
            long overlap = window - now / 1000 * 1000 % window;
            return sum(grant -> grant.time / window == now / window)
                    + ratio(sum(grant -> grant.time / window == now / window - 1), overlap, window, RoundingMode.UP);
        }

        @Override
        void give(Grant grant, long now, long max) {
            if (grant.time / window == now / window) {
                super.give(grant, now, max);
            }
        }
    }

    private static final class SlidingLog extends Ledger {

        SlidingLog(long window) {
            super(window);
        }

        @Override
        long used(long now, long max) {
            return sum(grant -> grant.time > now - window);
        }
    }

    /** A debt that is paid off one permit at a time, with times rounded up to the microsecond. */
    private static final class TokenBucket extends Model {

        private long debt;
        private long since;

        TokenBucket(long window) {
            super(window);
        }

        @Override
        long used(long now, long max) {
            return Math.max(0, debt - ratio(now - since, max, window, RoundingMode.DOWN));
        }

        @Override
        void take(Grant grant, long max) {
            advance(grant.time, max);
            grant.mark = since + micros(debt, max);
            debt += grant.permits;
        }

        @Override
        void give(Grant grant, long now, long max) {
            long paying = Math.max(0, now - grant.mark);
            long paid = ratio(paying, max, window, RoundingMode.DOWN);
            if (paid < grant.permits) {
                advance(now, max);
                debt = Math.max(0, debt - (grant.permits - paid));
                since = Math.min(now, since + paying - micros(paid, max));
            }
        }

        private void advance(long now, long max) {
            long left = used(now, max);
            since = left == 0 ? now : since + micros(debt - left, max);
            debt = left;
        }

        private long micros(long permits, long max) {
            return ratio(permits, window, max, RoundingMode.UP);
        }
    }
}
