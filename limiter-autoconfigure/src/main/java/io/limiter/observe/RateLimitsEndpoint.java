package io.limiter.observe;

import io.limiter.Decision;
import io.limiter.RateLimit;
import io.limiter.RateLimiter;
import io.limiter.engine.Enforcer;
import io.limiter.limits.ActiveLimit;
import io.limiter.limits.LimitRegistry;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.InvalidEndpointRequestException;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;

/**
 * Lists the limits, and inspects or resets a key. A key of several parts is given by repeating the {@code key}
 * parameter. Optional parameters carry two annotations, since Boot 3 reads Spring's and Boot 4 reads JSpecify's.
 */
@Endpoint(id = "ratelimits", defaultAccess = Access.READ_ONLY)
public final class RateLimitsEndpoint {

    private final LimitRegistry limits;
    private final Enforcer enforcer;
    private final RateLimiter limiter;
    private final Function<String, List<String>> methodsOf;

    public RateLimitsEndpoint(
            LimitRegistry limits, Enforcer enforcer, RateLimiter limiter, Function<String, List<String>> methodsOf) {
        this.limits = limits;
        this.enforcer = enforcer;
        this.limiter = limiter;
        this.methodsOf = methodsOf;
    }

    @ReadOperation
    public Map<String, Object> limits() {
        return Map.of("limits", limits.all().stream().map(this::describe).toList());
    }

    /** With no key, the counter that all callers share. Null, which is a 404, for an unknown limit. */
    @ReadOperation
    public @Nullable Map<String, Object> inspect(
            @Selector(match = Selector.Match.ALL_REMAINING) String[] name,
            @org.springframework.lang.Nullable @Nullable Object key,
            @org.springframework.lang.Nullable @Nullable String plan) {
        return known(name)
                .map(limit -> {
                    Decision decision = limiter.peek(limit, key, plan);
                    Map<String, Object> state = new LinkedHashMap<>();
                    state.put("limit", limit);
                    state.put("key", decision.key());
                    state.put("allowed", decision.allowed());
                    state.put("max", decision.max());
                    state.put("remaining", decision.remaining());
                    if (!decision.retryAfter().equals(Decision.NEVER)) {
                        state.put("retryAfterMillis", decision.retryAfter().toMillis());
                    }
                    state.put("resetAfterMillis", decision.resetAfter().toMillis());
                    return state;
                })
                .orElse(null);
    }

    @DeleteOperation
    public void reset(
            @Selector(match = Selector.Match.ALL_REMAINING) String[] name,
            @org.springframework.lang.Nullable @Nullable Object key) {
        String unknown = "There is no such limit";
        limiter.reset(known(name).orElseThrow(() -> new InvalidEndpointRequestException(unknown, unknown)), key);
    }

    private Optional<String> known(String[] path) {
        String name = String.join("/", path);
        return limits.all().stream()
                .map(active -> active.settings().name())
                .filter(name::equals)
                .findFirst();
    }

    private Map<String, Object> describe(ActiveLimit active) {
        RateLimit limit = active.settings();
        Map<String, Object> settings = new LinkedHashMap<>();
        settings.put("name", limit.name());
        settings.put("max", limit.max());
        settings.put("window", limit.window().toString());
        settings.put("strategy", limit.strategy());
        if (limit.burst() != null) {
            settings.put("burst", limit.burst());
        }
        settings.put("plans", new TreeMap<>(limit.plans()));
        settings.put("charge", limit.charge().name());
        settings.put("penalty", limit.penalty().toString());
        settings.put("maxWait", limit.maxWait().toString());
        settings.put("onOutage", enforcer.outagePolicy(limit).name());
        settings.put("shadow", limit.shadow());
        settings.put("prefetch", limit.prefetch());
        settings.put("headers", limit.headers());
        settings.put("enabled", active.isActive());
        settings.put("methods", methodsOf.apply(limit.name()));
        return settings;
    }
}
