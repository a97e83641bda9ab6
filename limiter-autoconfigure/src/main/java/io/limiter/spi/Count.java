package io.limiter.spi;

/**
 * A counter's answer to a claim.
 *
 * @param allowed whether the counter had room for the cost
 * @param remaining permits left afterwards
 * @param retryMillis if refused, the wait until the cost fits; otherwise the wait for the next permit, 0 if one is left
 * @param resetMillis the wait until the counter has all its permits again
 * @param stamp anything by which {@link AtomicCounterStrategy#refund} can tell the window of this grant
 */
public record Count(boolean allowed, long remaining, long retryMillis, long resetMillis, long stamp) {

    /** The answer of a counter whose permits all return when its window ends, in {@code millisLeft}. */
    public static Count inWindow(boolean allowed, long remaining, long millisLeft, long stamp) {
        long left = Math.max(0, remaining);
        return new Count(allowed, left, allowed && left > 0 ? 0 : Math.max(1, millisLeft), millisLeft, stamp);
    }
}
