package io.limiter;

import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What one call asks of one limit, for {@link RateLimiter#acquire}.
 *
 * <pre>PermitRequest.of("tokens", tenant).withCost(estimate).withPlan(plan)</pre>
 */
public final class PermitRequest {

    private final String name;
    private final @Nullable Object key;
    private final long cost;
    private final @Nullable String plan;
    private final @Nullable Long max;
    private final Duration maxWait;

    private PermitRequest(
            String name, @Nullable Object key, long cost, @Nullable String plan, @Nullable Long max, Duration maxWait) {
        this.name = name;
        this.key = key;
        this.cost = cost;
        this.plan = plan;
        this.max = max;
        this.maxWait = maxWait;
    }

    /** One permit of the named limit. The empty string is the key that all callers share. */
    public static PermitRequest of(String name, @Nullable Object key) {
        return new PermitRequest(name, key, 1, null, null, Duration.ZERO);
    }

    /** The same request for this many permits. 0 is free. */
    public PermitRequest withCost(long permits) {
        return permits == cost ? this : new PermitRequest(name, key, permits, plan, max, maxWait);
    }

    /** The same request under the max of a plan. Null, or an unknown plan, gets the base max. */
    public PermitRequest withPlan(@Nullable String planName) {
        return Objects.equals(planName, plan) ? this : new PermitRequest(name, key, cost, planName, max, maxWait);
    }

    /** The same request under this max, from 0 to 10^15. Null falls back to the plan, and then to the base max. */
    public PermitRequest withMax(@Nullable Long permits) {
        return Objects.equals(permits, max) ? this : new PermitRequest(name, key, cost, plan, permits, maxWait);
    }

    /**
     * The same request for a caller that would rather wait this long than be refused, such as a message listener. It also
     * waits through an outage and for a place among the waiters. A {@code max-wait} on the limit takes precedence.
     *
     * @param wait anything from {@link Window#LONGEST} up means as long as it takes
     */
    public PermitRequest withMaxWait(Duration wait) {
        if (wait.isNegative()) {
            throw new InvalidCallException(name, "the max wait is " + wait + "; it must be 0 or more");
        }
        return new PermitRequest(
                name, key, cost, plan, max, wait.compareTo(Window.LONGEST) > 0 ? Window.LONGEST : wait);
    }

    /** The limit's name. */
    public String name() {
        return name;
    }

    /** Whose permits these are. */
    public @Nullable Object key() {
        return key;
    }

    /** The permits wanted. */
    public long cost() {
        return cost;
    }

    /** The plan whose max applies, if any. */
    public @Nullable String plan() {
        return plan;
    }

    /** The max for this call, if it has its own. */
    public @Nullable Long max() {
        return max;
    }

    /** How long the call waits if its limit sets no {@code max-wait}. */
    public Duration maxWait() {
        return maxWait;
    }
}
