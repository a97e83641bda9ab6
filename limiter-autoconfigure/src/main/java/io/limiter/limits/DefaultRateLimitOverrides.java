package io.limiter.limits;

import io.limiter.InvalidCallException;
import io.limiter.RateLimit;
import io.limiter.RateLimitOverride;
import io.limiter.RateLimitOverrides;
import io.limiter.StoredKey;
import io.limiter.Window;
import io.limiter.limits.OverrideTable.Target;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** The {@link RateLimitOverrides} bean. It checks a change, hands it to the store, and logs it. */
public final class DefaultRateLimitOverrides implements RateLimitOverrides {

    private static final Log LOG = LogFactory.getLog(RateLimitOverrides.class);
    private static final Comparator<Map.Entry<Target, ActiveOverride>> ORDER =
            Comparator.<Map.Entry<Target, ActiveOverride>, String>comparing(
                            entry -> entry.getKey().limit())
                    .thenComparing(entry -> !isWholeLimit(entry.getKey()))
                    .thenComparingLong(entry -> entry.getValue().endMicros());

    private final LimitRegistry limits;
    private final OverrideStore store;
    private final Runnable loadLimits;
    private final LongSupplier clock;
    private final Supplier<String> user;

    /**
     * @param loadLimits defines the application's limits, for a call that comes before startup has done so
     * @param user who is making a change, for the log
     */
    public DefaultRateLimitOverrides(
            LimitRegistry limits, OverrideStore store, Runnable loadLimits, LongSupplier clock, Supplier<String> user) {
        this.limits = limits;
        this.store = store;
        this.loadLimits = loadLimits;
        this.clock = clock;
        this.user = user;
    }

    /** The same overrides, whose changes are logged as this user's. */
    public RateLimitOverrides by(String name) {
        return new DefaultRateLimitOverrides(limits, store, loadLimits, clock, () -> name);
    }

    @Override
    public RateLimitOverride set(String name, @Nullable Object key, long max, Duration duration) {
        ActiveLimit limit = limit(name);
        if (max < 0 || max > RateLimit.MOST_PERMITS) {
            throw new InvalidCallException(
                    name, "the max is " + max + "; it must be from 0, a ban, to " + RateLimit.MOST_PERMITS);
        }
        if (duration == null
                || duration.compareTo(Duration.ofMillis(1)) < 0
                || duration.compareTo(Window.LONGEST) > 0) {
            throw new InvalidCallException(
                    name,
                    "the duration is " + Objects.toString(duration, "missing") + "; it must be from 1 ms to 3650 days");
        }
        limit.checkMax(max);
        Target target = target(limit, key);
        RateLimitOverride override = describe(target, ActiveOverride.lasting(max, duration.toMillis(), clock));
        if (!store.put(target, max, duration.toMillis())) {
            throw new InvalidCallException(
                    name, "there are " + MOST_OVERRIDES + " overrides already; remove some, or use plans or maxFrom");
        }
        log(target, "set to max " + max + (max == 0 ? " (a ban)" : "") + " until " + override.expiresAt());
        return override;
    }

    @Override
    public boolean remove(String name, @Nullable Object key) {
        Target target = target(limit(name), key);
        boolean removed = store.remove(target);
        if (removed) {
            log(target, "removed");
        }
        return removed;
    }

    @Override
    public List<RateLimitOverride> list(String name) {
        return list(name, null, Integer.MAX_VALUE);
    }

    @Override
    public List<RateLimitOverride> list() {
        return describe(limits.overrides().all(), Integer.MAX_VALUE);
    }

    /** The first of a limit's overrides, or with a key only its own. */
    public List<RateLimitOverride> list(String name, @Nullable StoredKey key, int first) {
        return describe(
                limits.overrides()
                        .of(limit(name).settings().name())
                        .filter(entry ->
                                key == null || key.text().equals(entry.getKey().key())),
                first);
    }

    private ActiveLimit limit(String name) {
        loadLimits.run();
        return limits.get(name);
    }

    private static Target target(ActiveLimit limit, @Nullable Object key) {
        return new Target(limit.settings().name(), key == null ? OverrideTable.WHOLE_LIMIT : Keys.encode(key));
    }

    private static List<RateLimitOverride> describe(Stream<Map.Entry<Target, ActiveOverride>> entries, int first) {
        return entries.sorted(ORDER)
                .limit(first)
                .map(entry -> describe(entry.getKey(), entry.getValue()))
                .toList();
    }

    private static RateLimitOverride describe(Target target, ActiveOverride override) {
        return new RateLimitOverride(
                target.limit(),
                isWholeLimit(target) ? null : new StoredKey(target.key()),
                override.max(),
                Instant.ofEpochMilli(override.endMicros() / 1000));
    }

    private static boolean isWholeLimit(Target target) {
        return target.key().equals(OverrideTable.WHOLE_LIMIT);
    }

    private void log(Target target, String change) {
        if (LOG.isInfoEnabled()) {
            LOG.info("Override of limit '" + target.limit() + "' for "
                    + (isWholeLimit(target) ? "all keys" : "key " + target.key()) + " " + change + ", by "
                    + Keys.escape(user.get()));
        }
    }
}
