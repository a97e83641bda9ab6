package io.limiter;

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

    private PermitRequest(String name, @Nullable Object key, long cost, @Nullable String plan) {
        this.name = name;
        this.key = key;
        this.cost = cost;
        this.plan = plan;
    }

    /** One permit of the named limit. The empty string is the key that all callers share. */
    public static PermitRequest of(String name, @Nullable Object key) {
        return new PermitRequest(name, key, 1, null);
    }

    /** The same request for this many permits. 0 is free. */
    public PermitRequest withCost(long permits) {
        return permits == cost ? this : new PermitRequest(name, key, permits, plan);
    }

    /** The same request under the max of a plan. Null, or an unknown plan, gets the base max. */
    public PermitRequest withPlan(@Nullable String planName) {
        return Objects.equals(planName, plan) ? this : new PermitRequest(name, key, cost, planName);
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
}
