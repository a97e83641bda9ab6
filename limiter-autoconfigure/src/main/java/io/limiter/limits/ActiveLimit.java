package io.limiter.limits;

import io.limiter.Charge;
import io.limiter.InvalidCallException;
import io.limiter.InvalidLimitException;
import io.limiter.PermitRequest;
import io.limiter.RateLimit;
import io.limiter.Window;
import io.limiter.spi.Claim;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** A limit in force: settings that its strategy is known to support, and the way to that strategy. */
public final class ActiveLimit {

    private static final Log LOG = LogFactory.getLog(ActiveLimit.class);
    private static final Duration OUTCOME_WAIT = Duration.ofSeconds(2);

    private final RateLimit limit;
    private final RateLimit withoutNewPenalty;
    private final RateLimit bottomless;
    private final RateLimit overdraft;
    private final StrategyInvoker invoker;
    private final OverrideTable overrides;
    private final boolean active;
    private final boolean prefetches;
    private final boolean setsMaxWait;
    private final Duration outcomeWait;
    private final Map<String, Long> plans = new HashMap<>();
    private final AtomicBoolean warnedOfKey = new AtomicBoolean();
    private final AtomicBoolean warnedOfPlan = new AtomicBoolean();

    ActiveLimit(
            RateLimit settings,
            StrategyInvoker invoker,
            OverrideTable overrides,
            boolean limiting,
            boolean maxWaitIsSet) {
        this.invoker = invoker;
        this.overrides = overrides;
        this.limit = settings.toBuilder().strategy(invoker.name()).build();
        // Prefetched permits would pass a penalty, or a provider's pause.
        this.prefetches = limit.prefetch() && invoker.has(Trait.PREFETCH) && !mayBlockKeys();
        this.active = limiting && limit.enabled();
        this.setsMaxWait = maxWaitIsSet || !limit.maxWait().isZero();
        this.outcomeWait = setsMaxWait ? limit.maxWait() : OUTCOME_WAIT;
        // A strategy starts no penalty for a call that could wait for its permit.
        this.withoutNewPenalty = limit.penalty().isZero()
                ? limit
                : limit.toBuilder().maxWait(Window.LONGEST).build();
        this.bottomless = limit.toBuilder()
                .burst(invoker.has(Trait.BURST) ? Long.valueOf(RateLimit.MOST_PERMITS) : null)
                .build();
        this.overdraft =
                bottomless.toBuilder().penalty(Duration.ZERO).outbound(false).build();
        limit.plans().forEach((plan, max) -> {
            Long other = plans.put(Names.relaxed(plan), max);
            require(other == null || other.equals(max), "Plan '" + plan + "' is given twice.", "Keep one spelling.");
        });
        checkSupport();
        if (isLeased()) {
            checkLeased();
        }
    }

    public RateLimit settings() {
        return limit;
    }

    public StrategyInvoker strategy() {
        return invoker;
    }

    /** False where the limit, or the whole limiter, is switched off. */
    public boolean isActive() {
        return active;
    }

    /** Whether prefetch is switched on, and nothing rules it out. */
    public boolean prefetches() {
        return prefetches;
    }

    /** Whether a call may wait for the outcomes of others. That takes claims that only a built-in strategy expects. */
    public boolean tellsFailuresFromRunningCalls() {
        return limit.charge() == Charge.ON_FAILURE && invoker.isBuiltIn();
    }

    /** How long a call waits for the outcomes of others. */
    public Duration outcomeWait() {
        return outcomeWait;
    }

    /** Whether it counts calls in progress, whose permits return when they end. */
    public boolean isLeased() {
        return limit.lease() != null;
    }

    /** Whether its {@code max-wait} was given, even as zero. */
    public boolean setsMaxWait() {
        return setsMaxWait;
    }

    /** Whether a key can be refused although it has room: by a penalty, or by its provider's pause. */
    public boolean mayBlockKeys() {
        return limit.outbound() || !limit.penalty().isZero();
    }

    /** Throws {@link InvalidLimitException} unless an estimate can be replaced by the real cost. */
    public void checkSettles() {
        require(
                invoker.has(Trait.SETTLES),
                "Strategy '" + invoker.name() + "' cannot settle an actualCost.",
                "Use fixed-window, sliding-window, sliding-log or token-bucket.");
    }

    /** Throws {@link InvalidLimitException} if its strategy or its penalty rules prefetch out. */
    void checkPrefetches() {
        require(
                invoker.has(Trait.PREFETCH),
                "Strategy '" + invoker.name() + "' cannot prefetch.",
                "Use fixed-window, sliding-window or token-bucket, or remove prefetch.");
        require(limit.penalty().isZero(), "Prefetched permits would pass a penalty.", "Remove prefetch or penalty.");
    }

    /** Checks a request, and puts it in a strategy's terms. */
    public Claim claim(PermitRequest request) {
        if (request.cost() < 0) {
            throw new InvalidCallException(limit.name(), "the cost is " + request.cost() + "; it must be 0 or more");
        }
        String key;
        try {
            key = Keys.encode(request.key());
        } catch (IllegalArgumentException e) {
            throw new InvalidCallException(limit.name(), "the key is unusable: " + e.getMessage(), e);
        }
        // The empty string names the counter that all callers share, so it earns no warning.
        if (key.equals(Keys.NONE) && !"".equals(request.key()) && warnedOfKey.compareAndSet(false, true)) {
            LOG.warn("Limit '" + limit.name() + "' got a null or blank key. All such calls share one counter.");
        }
        Long max = request.max();
        if (max != null && (max < 0 || max > RateLimit.MOST_PERMITS)) {
            throw new InvalidCallException(
                    limit.name(), "the max for this call (maxFrom) is " + max + "; it must be from 0 to 10^15");
        }
        return claim(request, key);
    }

    /** The claim of a checked request whose key is already in its stored form, under the overrides of this moment. */
    public Claim claim(PermitRequest request, String key) {
        return new Claim(limit, key, maxFor(request, key), request.cost());
    }

    /** How long the ban lasts that gave this request a max of 0. It is 0 if that max is no ban, and so has no end. */
    public long banMillis(PermitRequest request, String key) {
        ActiveOverride ban = overrides.find(limit.name(), key);
        Long own = ownMax(request);
        if (ban == null && own == null) {
            ban = overrides.find(limit.name(), OverrideTable.WHOLE_LIMIT);
        }
        if (ban != null && ban.max() == 0) {
            return ban.millisLeft();
        }
        return maxFor(request, key) == 0 ? 0 : 1; // If it is no longer 0, the ban has just ended.
    }

    /** The same claim, which a running penalty refuses but which starts none. */
    public Claim withoutNewPenalty(Claim claim) {
        return new Claim(withoutNewPenalty, claim.key(), claim.max(), claim.cost());
    }

    /** The same claim, which a built-in strategy charges even beyond the max and during a penalty. */
    public Claim overdraft(Claim claim) {
        return unbounded(overdraft, claim);
    }

    /** A claim to which a built-in strategy answers that nothing is left only during a penalty or a pause. */
    public Claim penaltyCheck(Claim claim) {
        return unbounded(bottomless, claim.withCost(0));
    }

    // A bucket's max is its rate, which must stay. Its burst makes the room.
    private static Claim unbounded(RateLimit variant, Claim claim) {
        long max = variant.burst() == null ? RateLimit.MOST_PERMITS : claim.max();
        return new Claim(variant, claim.key(), max, claim.cost());
    }

    private long maxFor(PermitRequest request, String key) {
        ActiveOverride override = overrides.find(limit.name(), key);
        if (override == null) {
            Long own = ownMax(request);
            if (own != null) {
                return own;
            }
            override = overrides.find(limit.name(), OverrideTable.WHOLE_LIMIT);
        }
        return override == null ? limit.max() : override.max();
    }

    private @Nullable Long ownMax(PermitRequest request) {
        return request.max() != null ? request.max() : maxOfPlan(request.plan());
    }

    private @Nullable Long maxOfPlan(@Nullable String plan) {
        if (plan == null || plan.isBlank()) {
            return null;
        }
        Long max = limit.plans().get(plan);
        if (max == null) {
            max = plans.get(Names.relaxed(plan));
        }
        if (max == null && warnedOfPlan.compareAndSet(false, true)) {
            LOG.warn("Limit '" + limit.name() + "' has no plan '" + Keys.encode(plan) + "', so its base max applies. "
                    + "Plans are set under limiter.limits." + limit.name() + ".plans.");
        }
        return max;
    }

    /** Throws {@link InvalidLimitException} if the limit cannot work under this max. */
    void checkMax(long max) {
        Long burst = limit.burst();
        require(
                burst == null
                        || max == 0
                        || (double) burst / max * limit.window().length().toMillis() <= Window.LONGEST.toMillis(),
                "A burst of " + burst + " would take more than 3650 days to refill.",
                "Lower burst, or raise max.");
    }

    private void checkSupport() {
        String strategy = "Strategy '" + invoker.name() + "'";
        String useAtomic = "Use an atomic strategy, such as fixed-window.";
        require(
                invoker.has(Trait.ATOMIC) || limit.charge() == Charge.ALWAYS,
                strategy + " cannot give permits back, which charge " + limit.charge() + " needs.",
                useAtomic);
        require(
                invoker.has(Trait.ATOMIC) || limit.penalty().isZero(),
                strategy + " cannot apply a penalty.",
                useAtomic);
        require(
                invoker.has(Trait.CALENDAR) || limit.window() instanceof Window.Timed,
                strategy + " cannot count by " + limit.window() + ".",
                "Set strategy to fixed-window for this limit.");
        require(
                invoker.has(Trait.BURST) || limit.burst() == null,
                strategy + " has no burst.",
                "Set strategy to token-bucket, or remove burst.");
        checkMax(limit.max());
        plans.values().forEach(this::checkMax);
    }

    private void checkLeased() {
        require(
                invoker.has(Trait.ATOMIC),
                "The bean 'concurrency' replaces the built-in strategy, but cannot give permits back.",
                "Give the bean another name.");
        require(
                limit.charge() == Charge.ALWAYS,
                "Strategy 'concurrency' gives every permit back when its call ends, so it has no charge "
                        + limit.charge() + ".",
                "Remove charge.");
        require(limit.penalty().isZero(), "Strategy 'concurrency' cannot apply a penalty.", "Remove penalty.");
    }

    private static void require(boolean condition, String problem, String remedy) {
        if (!condition) {
            throw new InvalidLimitException(problem, remedy);
        }
    }
}
