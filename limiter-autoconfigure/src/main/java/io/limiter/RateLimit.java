package io.limiter;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The settings of one limit. Make one with {@link #builder}.
 *
 * @param name letters, digits and {@code :._-/}
 * @param max permits per window; for {@code concurrency}, the permits in use at once
 * @param window the span over which permits are counted; for {@code concurrency}, which has none, the lease
 * @param strategy a built-in strategy, or the name of a {@code CounterStrategy} bean
 * @param burst the permits that a token bucket holds; null means the max
 * @param plans the max for each plan
 * @param charge which calls of an annotated method keep their permits
 * @param penalty how long a key that exceeds the limit is refused; zero for no penalty
 * @param maxWait how long a call may wait for a permit; zero for no waiting
 * @param onOutage what decides while Redis gives no answer
 * @param shadow whether the limit only counts and reports, and never refuses
 * @param prefetch whether a busy key takes permits in blocks and spends them in memory
 * @param headers whether responses show the counts
 * @param enabled whether the limit applies at all
 * @param outbound whether the limit protects a provider that this application calls. Its counts are never shown.
 * @param lease how long a {@code concurrency} permit outlives its last renewal; null for any other strategy
 */
public record RateLimit(
        String name,
        long max,
        Window window,
        String strategy,
        @Nullable Long burst,
        Map<String, Long> plans,
        Charge charge,
        Duration penalty,
        Duration maxWait,
        OnOutage onOutage,
        boolean shadow,
        boolean prefetch,
        boolean headers,
        boolean enabled,
        boolean outbound,
        @Nullable Duration lease) {

    /** The highest max or burst. Lua's numbers are exact well past it. */
    public static final long MOST_PERMITS = 1_000_000_000_000_000L;

    private static final Duration DEFAULT_LEASE = Duration.ofSeconds(10);
    private static final Duration SHORTEST_LEASE = Duration.ofMillis(100);
    private static final Pattern NAME = Pattern.compile("[\\p{L}\\p{N}:._/-]+");

    public RateLimit {
        if (!NAME.matcher(name).matches()) {
            throw new InvalidLimitException("'" + name + "' is not a usable name.", "Use letters, digits and :._-/");
        }
        checkPermits("max", max, 0);
        if (burst != null) {
            checkPermits("burst", burst, 1);
        }
        plans = Map.copyOf(plans);
        plans.forEach((plan, permits) -> checkPermits("max of plan '" + plan + "'", permits, 0));
        checkSpan("penalty", penalty);
        checkSpan("max-wait", maxWait);
        headers = headers && !outbound;
    }

    /** A builder for a {@code fixed-window} limit, which needs a max and a window. */
    public static Builder builder(String name) {
        return new Builder(name);
    }

    /** A builder that starts from these settings. Where prefetch and headers have their defaults, they follow a new charge. */
    public Builder toBuilder() {
        Builder copy = (lease == null
                        ? builder(name).window(window)
                        : builder(name).lease(lease))
                .max(max)
                .strategy(strategy)
                .burst(burst)
                .plans(plans)
                .charge(charge)
                .penalty(penalty)
                .maxWait(maxWait)
                .onOutage(onOutage)
                .shadow(shadow)
                .enabled(enabled)
                .outbound(outbound);
        boolean byDefault = charge == Charge.ALWAYS;
        copy.prefetch = prefetch == byDefault ? null : prefetch;
        copy.headers = headers == byDefault ? null : headers;
        return copy;
    }

    private static void checkPermits(String setting, long permits, long least) {
        if (permits < least || permits > MOST_PERMITS) {
            throw new InvalidLimitException(
                    "The " + setting + " is " + permits + ".", "Use a number from " + least + " to 10^15.");
        }
    }

    private static void checkSpan(String setting, Duration span) {
        if (span.isNegative() || span.compareTo(Window.LONGEST) > 0) {
            throw new InvalidLimitException("The " + setting + " is " + span + ".", "Use a duration from 0s to 3650d.");
        }
    }

    /** Collects the settings that {@link RateLimit} describes. */
    public static final class Builder {

        private final String name;
        private @Nullable Long max;
        private @Nullable Window window;
        private String strategy = "fixed-window";
        private @Nullable Long burst;
        private Map<String, Long> plans = Map.of();
        private Charge charge = Charge.ALWAYS;
        private Duration penalty = Duration.ZERO;
        private Duration maxWait = Duration.ZERO;
        private OnOutage onOutage = OnOutage.DEFAULT;
        private boolean shadow;
        private @Nullable Boolean prefetch;
        private @Nullable Boolean headers;
        private boolean enabled = true;
        private boolean outbound;
        private @Nullable Duration lease;

        private Builder(String name) {
            this.name = name;
        }

        public Builder max(long max) {
            this.max = max;
            return this;
        }

        public Builder window(Window window) {
            this.window = window;
            return this;
        }

        public Builder window(Duration length) {
            return window(Window.of(length));
        }

        public Builder strategy(String strategy) {
            this.strategy = strategy;
            return this;
        }

        public Builder burst(@Nullable Long burst) {
            this.burst = burst;
            return this;
        }

        public Builder plans(Map<String, Long> plans) {
            this.plans = plans;
            return this;
        }

        public Builder charge(Charge charge) {
            this.charge = charge;
            return this;
        }

        public Builder penalty(Duration penalty) {
            this.penalty = penalty;
            return this;
        }

        public Builder maxWait(Duration maxWait) {
            this.maxWait = maxWait;
            return this;
        }

        public Builder onOutage(OnOutage onOutage) {
            this.onOutage = onOutage;
            return this;
        }

        public Builder shadow(boolean shadow) {
            this.shadow = shadow;
            return this;
        }

        /** On by default if the charge is {@link Charge#ALWAYS}. It has no effect on a limit that cannot prefetch. */
        public Builder prefetch(boolean prefetch) {
            this.prefetch = prefetch;
            return this;
        }

        /** By default, only a limit whose charge is {@link Charge#ALWAYS} shows its counts. */
        public Builder headers(boolean headers) {
            this.headers = headers;
            return this;
        }

        public Builder enabled(boolean enabled) {
            this.enabled = enabled;
            return this;
        }

        public Builder outbound(boolean outbound) {
            this.outbound = outbound;
            return this;
        }

        /** Only for {@code concurrency}. Null means 10 seconds. */
        public Builder lease(@Nullable Duration lease) {
            this.lease = lease;
            return this;
        }

        /**
         * Makes the limit.
         *
         * @throws InvalidLimitException if a setting is missing or out of range
         */
        public RateLimit build() {
            Duration leased = checkedLease();
            Window span = leased == null ? window : Window.of(leased);
            if (max == null || span == null) {
                String missing = max == null ? "max" : "window";
                throw new InvalidLimitException(
                        "The " + missing + " is missing.",
                        "Set it on the annotation, or as limiter.limits." + name + "." + missing + ".");
            }
            boolean shown = headers == null ? charge == Charge.ALWAYS : headers;
            boolean fetches = prefetch == null ? charge == Charge.ALWAYS : prefetch;
            return new RateLimit(
                    name, max, span, strategy, burst, plans, charge, penalty, maxWait, onOutage, shadow, fetches, shown,
                    enabled, outbound, leased);
        }

        private @Nullable Duration checkedLease() {
            if (!strategy.strip().equalsIgnoreCase("concurrency")) {
                if (lease != null) {
                    throw new InvalidLimitException(
                            "Strategy '" + strategy + "' has no lease.",
                            "Set the strategy of '" + name + "' to concurrency, or remove its lease.");
                }
                return null;
            }
            if (window != null) {
                throw new InvalidLimitException(
                        "Strategy 'concurrency' counts calls in progress, so it has no window.",
                        "Remove the window of '" + name + "'. For a rate as well, add a second limit.");
            }
            if (lease != null && (lease.compareTo(SHORTEST_LEASE) < 0 || lease.compareTo(Window.LONGEST) > 0)) {
                throw new InvalidLimitException(
                        "The lease is " + lease + ".", "Give '" + name + "' a lease from 100ms to 3650d.");
            }
            return lease == null ? DEFAULT_LEASE : lease.truncatedTo(ChronoUnit.MILLIS);
        }
    }
}
