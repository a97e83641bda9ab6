package io.limiter.engine;

import io.limiter.Charge;
import io.limiter.InvalidCallException;
import io.limiter.InvalidLimitException;
import io.limiter.RateLimit;
import io.limiter.Window;
import io.limiter.limits.Keys;
import io.limiter.limits.Names;
import io.limiter.spi.Claim;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** A limit in force: settings that its strategy is known to support, and the way to that strategy. */
public final class ActiveLimit {

    private static final Log LOG = LogFactory.getLog(ActiveLimit.class);

    private final RateLimit limit;
    private final StrategyInvoker route;
    private final boolean active;
    private final Map<String, Long> plans = new HashMap<>();
    private final AtomicBoolean warnedOfKey = new AtomicBoolean();
    private final AtomicBoolean warnedOfPlan = new AtomicBoolean();

    ActiveLimit(RateLimit settings, Strategies strategies, boolean limiting) {
        this.route = strategies.route(settings.strategy());
        this.limit = settings.toBuilder().strategy(route.name()).build();
        this.active = limiting && limit.enabled();
        limit.plans().forEach((plan, max) -> {
            Long other = plans.put(Names.relaxed(plan), max);
            require(other == null || other.equals(max), "Plan '" + plan + "' is given twice.", "Keep one spelling.");
        });
        checkSupport();
    }

    public RateLimit limit() {
        return limit;
    }

    /** False where the limit, or the whole limiter, is switched off. */
    public boolean isActive() {
        return active;
    }

    /** A request for permits. The empty string is the key that all callers share. */
    public Ask ask(@Nullable Object key, long cost, @Nullable String plan) {
        if (cost < 0) {
            throw new InvalidCallException(limit.name(), "the cost is " + cost + "; it must be 0 or more");
        }
        try {
            return new Ask(this, new Claim(limit, Keys.encode(key), maxFor(plan), cost));
        } catch (IllegalArgumentException e) {
            throw new InvalidCallException(limit.name(), "the key is unusable: " + e.getMessage(), e);
        }
    }

    /** {@link #ask} for a caller who is expected to have a key of their own. */
    public Ask askKeyed(@Nullable Object key, long cost, @Nullable String plan) {
        Ask ask = ask(key, cost, plan);
        if (ask.claim().key().equals(Keys.NONE) && warnedOfKey.compareAndSet(false, true)) {
            LOG.warn("Limit '" + limit.name() + "' got a null or blank key. All such calls share one counter.");
        }
        return ask;
    }

    StrategyInvoker route() {
        return route;
    }

    private long maxFor(@Nullable String plan) {
        if (plan == null || plan.isBlank()) {
            return limit.max();
        }
        Long max = limit.plans().get(plan);
        if (max == null) {
            max = plans.get(Names.relaxed(plan));
        }
        if (max == null && warnedOfPlan.compareAndSet(false, true)) {
            LOG.warn("Limit '" + limit.name() + "' has no plan '" + Keys.encode(plan) + "', so its base max applies. "
                    + "Plans are set under limiter.limits." + limit.name() + ".plans.");
        }
        return max == null ? limit.max() : max;
    }

    private void checkSupport() {
        String strategy = "Strategy '" + route.name() + "'";
        String useAtomic = "Use an atomic strategy, such as fixed-window.";
        boolean fixedWindow = route.name().equals("fixed-window");
        require(
                route.isAtomic() || limit.charge() == Charge.ALWAYS,
                strategy + " cannot give permits back, which charge " + limit.charge() + " needs.",
                useAtomic);
        require(route.isAtomic() || limit.penalty().isZero(), strategy + " cannot apply a penalty.", useAtomic);
        require(
                fixedWindow || limit.window() instanceof Window.Timed,
                strategy + " cannot count by " + limit.window() + ".",
                "Set strategy to fixed-window for this limit.");
        require(
                fixedWindow || !limit.prefetch(),
                strategy + " cannot prefetch.",
                "Set strategy to fixed-window, or remove prefetch.");
        require(
                !limit.prefetch() || limit.penalty().isZero(),
                "Prefetched permits would pass a penalty.",
                "Remove prefetch or penalty.");
        Long burst = limit.burst();
        if (burst != null) {
            require(
                    !route.isBuiltIn() || route.name().equals("token-bucket"),
                    strategy + " has no burst.",
                    "Set strategy to token-bucket, or remove burst.");
            long slowest = Stream.concat(Stream.of(limit.max()), plans.values().stream())
                    .filter(max -> max > 0)
                    .min(Long::compare)
                    .orElse(burst);
            require(
                    (double) burst / slowest * limit.window().length().toMillis() <= Window.LONGEST.toMillis(),
                    "A burst of " + burst + " would take more than 3650 days to refill.",
                    "Lower burst, or raise max.");
        }
    }

    private static void require(boolean condition, String problem, String remedy) {
        if (!condition) {
            throw new InvalidLimitException(problem, remedy);
        }
    }
}
