package io.limiter.observe;

import io.limiter.RateLimit;
import io.limiter.engine.Enforcer;
import io.limiter.limits.ActiveLimit;
import io.limiter.limits.LimitCatalog;
import io.limiter.limits.LimitRegistry;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;

/** Describes every limit with its settings, and the store that counts them. */
public final class LimitListing {

    private final LimitRegistry limits;
    private final Enforcer enforcer;
    private final LimitCatalog catalog;
    private final RecentTraffic traffic;
    private final Supplier<Map<String, Object>> store;

    /** {@code store} describes the store as it is at present. */
    public LimitListing(
            LimitRegistry limits,
            Enforcer enforcer,
            LimitCatalog catalog,
            RecentTraffic traffic,
            Supplier<Map<String, Object>> store) {
        this.limits = limits;
        this.enforcer = enforcer;
        this.catalog = catalog;
        this.traffic = traffic;
        this.store = store;
    }

    Map<String, Object> describe(boolean withTraffic) {
        Map<String, Object> listing = new LinkedHashMap<>();
        listing.put(
                "limits",
                limits.all().stream().map(limit -> describe(limit, withTraffic)).toList());
        listing.put("store", store.get());
        return listing;
    }

    private Map<String, Object> describe(ActiveLimit active, boolean withTraffic) {
        RateLimit limit = active.settings();
        Map<String, Object> settings = new LinkedHashMap<>();
        settings.put("name", limit.name());
        settings.put("max", limit.max());
        settings.put(limit.lease() == null ? "window" : "lease", limit.window().toString());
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
        settings.put("prefetch", active.prefetches());
        settings.put("headers", limit.headers());
        settings.put("outbound", limit.outbound());
        settings.put("enabled", active.isActive());
        settings.put("methods", catalog.methodsOf(limit.name()));
        settings.put("paths", catalog.pathsOf(limit.name()));
        settings.put("overrides", limits.overrides().of(limit.name()).count());
        if (withTraffic) {
            settings.put("traffic", traffic.of(limit.name()));
        }
        return settings;
    }
}
