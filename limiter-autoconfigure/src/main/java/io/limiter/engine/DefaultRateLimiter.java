package io.limiter.engine;

import io.limiter.Decision;
import io.limiter.InvalidCallException;
import io.limiter.RateLimit;
import io.limiter.RateLimiter;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The {@link RateLimiter} bean: finds the limit by name and hands the call to the engine. */
public final class DefaultRateLimiter implements RateLimiter {

    private final LimitRegistry limits;
    private final Enforcer engine;

    public DefaultRateLimiter(LimitRegistry limits, Enforcer engine) {
        this.limits = limits;
        this.engine = engine;
    }

    @Override
    public Decision tryAcquire(String name, @Nullable Object key, long cost, @Nullable String plan) {
        Ask ask = ask(name, key, cost, plan);
        return ask.rule().isActive() ? decision(engine.decide(List.of(ask))) : unlimited(ask);
    }

    @Override
    public CompletableFuture<Decision> tryAcquireAsync(
            String name, @Nullable Object key, long cost, @Nullable String plan) {
        try {
            Ask ask = ask(name, key, cost, plan);
            return ask.rule().isActive()
                    ? engine.decideAsync(List.of(ask), engine.callbacks()).thenApply(DefaultRateLimiter::decision)
                    : CompletableFuture.completedFuture(unlimited(ask));
        } catch (InvalidCallException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    @Override
    public void refund(Decision decision) {
        engine.giveBack(refundable(decision));
    }

    @Override
    public CompletableFuture<Void> refundAsync(Decision decision) {
        return engine.giveBackAsync(refundable(decision), engine.callbacks());
    }

    @Override
    public Decision peek(String name, @Nullable Object key, @Nullable String plan) {
        Ask ask = rule(name).ask(key, 1, plan);
        return ask.rule().isActive() ? engine.peek(ask) : unlimited(ask);
    }

    @Override
    public void reset(String name, @Nullable Object key) {
        engine.reset(rule(name).ask(key, 0, null));
    }

    @Override
    public RateLimit limit(String name) {
        return rule(name).limit();
    }

    @Override
    public void define(RateLimit limit) {
        limits.define(limit);
    }

    // The empty string is how code names the counter that all callers share, so it earns no warning.
    private Ask ask(String name, @Nullable Object key, long cost, @Nullable String plan) {
        return "".equals(key) ? rule(name).ask(key, cost, plan) : rule(name).askKeyed(key, cost, plan);
    }

    private ActiveLimit rule(String name) {
        return limits.follow(name).get();
    }

    private static Decision decision(DefaultAcquisition verdict) {
        if (verdict.unavailable() != null) {
            throw verdict.unavailable();
        }
        return verdict.first();
    }

    private static Decision unlimited(Ask ask) {
        return Permit.of(ask, Permit.untouched(ask));
    }

    private static List<Permit> refundable(Decision decision) {
        RateLimit limit = decision.limit();
        if (!(decision instanceof Permit ruling)) {
            throw new InvalidCallException(limit.name(), "only a decision of this limiter can be refunded");
        }
        if (!ruling.ask().rule().route().isAtomic()) {
            throw new InvalidCallException(
                    limit.name(), "strategy '" + limit.strategy() + "' cannot give permits back");
        }
        return List.of(ruling);
    }
}
