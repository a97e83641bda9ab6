package io.limiter.engine;

import io.limiter.Acquisition;
import io.limiter.Decision;
import io.limiter.InvalidCallException;
import io.limiter.PermitRequest;
import io.limiter.RateLimit;
import io.limiter.RateLimiter;
import io.limiter.RateLimiterUnavailableException;
import io.limiter.limits.LimitRegistry;
import io.limiter.limits.Trait;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The {@link RateLimiter} bean, as an adapter to the {@link Enforcer}. */
public final class DefaultRateLimiter implements RateLimiter {

    private final LimitRegistry limits;
    private final Enforcer enforcer;
    private final Runnable loadLimits;
    private final UnaryOperator<RuntimeException> beforeThrowing;

    /**
     * {@code loadLimits} defines the application's limits, for a call that comes before startup has done so.
     * {@code beforeThrowing} is shown each exception that turns a call away, and returns the one to throw.
     */
    public DefaultRateLimiter(
            LimitRegistry limits,
            Enforcer enforcer,
            Runnable loadLimits,
            UnaryOperator<RuntimeException> beforeThrowing) {
        this.limits = limits;
        this.enforcer = enforcer;
        this.loadLimits = loadLimits;
        this.beforeThrowing = beforeThrowing;
    }

    @Override
    public Acquisition acquire(PermitRequest... requests) {
        return available(enforcer.decide(permits(List.of(requests), true), _ -> {}));
    }

    @Override
    public CompletableFuture<Acquisition> acquireAsync(PermitRequest... requests) {
        return decideAsync(List.of(requests), true, this::available);
    }

    @Override
    public Decision tryAcquire(String name, @Nullable Object key, long cost, @Nullable String plan) {
        return only(enforcer.decide(permits(request(name, key, cost, plan), false), _ -> {}));
    }

    @Override
    public CompletableFuture<Decision> tryAcquireAsync(
            String name, @Nullable Object key, long cost, @Nullable String plan) {
        return decideAsync(request(name, key, cost, plan), false, this::only);
    }

    @Override
    public void refund(Decision decision) {
        enforcer.refund(refundable(decision));
    }

    @Override
    public CompletableFuture<Void> refundAsync(Decision decision) {
        return enforcer.refundAsync(refundable(decision));
    }

    @Override
    public void settle(Decision decision, long actualCost) {
        enforcer.settle(own(decision), actualCost);
    }

    @Override
    public CompletableFuture<Void> settleAsync(Decision decision, long actualCost) {
        return enforcer.settleAsync(own(decision), actualCost);
    }

    @Override
    public Decision peek(String name, @Nullable Object key, @Nullable String plan) {
        loadLimits.run();
        return enforcer.peek(PermitRequest.of(name, key == null ? "" : key).withPlan(plan));
    }

    @Override
    public void reset(String name, @Nullable Object key) {
        loadLimits.run();
        enforcer.reset(PermitRequest.of(name, key == null ? "" : key));
    }

    @Override
    public RateLimit limit(String name) {
        loadLimits.run();
        return limits.get(name).settings();
    }

    @Override
    public void define(RateLimit limit) {
        loadLimits.run();
        limits.define(limit);
    }

    private List<Permit> permits(List<PermitRequest> requests, boolean followed) {
        loadLimits.run();
        return enforcer.permits(requests, followed);
    }

    private <T> CompletableFuture<T> decideAsync(
            List<PermitRequest> requests, boolean followed, Function<DefaultAcquisition, T> result) {
        try {
            return enforcer.decideAsync(permits(requests, followed), enforcer.callbacks(), result);
        } catch (InvalidCallException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    private static List<PermitRequest> request(String name, @Nullable Object key, long cost, @Nullable String plan) {
        return List.of(PermitRequest.of(name, key).withCost(cost).withPlan(plan));
    }

    private DefaultAcquisition available(DefaultAcquisition acquisition) {
        RateLimiterUnavailableException unavailable = acquisition.unavailable();
        if (unavailable != null) {
            throw beforeThrowing.apply(unavailable);
        }
        acquisition.beforeThrowing(beforeThrowing);
        return acquisition;
    }

    private Decision only(DefaultAcquisition acquisition) {
        return available(acquisition).permits().getFirst();
    }

    private static Permit own(Decision decision) {
        if (decision instanceof Permit permit) {
            return permit;
        }
        throw new InvalidCallException(
                decision.limit().name(), "only a decision of this limiter can be refunded or settled");
    }

    private static Permit refundable(Decision decision) {
        RateLimit limit = decision.limit();
        Permit permit = own(decision);
        if (!permit.strategy().has(Trait.ATOMIC)) {
            throw new InvalidCallException(
                    limit.name(), "strategy '" + limit.strategy() + "' cannot give permits back");
        }
        return permit;
    }
}
