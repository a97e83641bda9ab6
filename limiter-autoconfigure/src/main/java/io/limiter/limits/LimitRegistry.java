package io.limiter.limits;

import io.limiter.InvalidCallException;
import io.limiter.InvalidLimitException;
import io.limiter.RateLimit;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The limits in force, by name. */
public final class LimitRegistry {

    private static final int MOST_LIMITS = 100_000;

    private final Map<String, ActiveLimit> byName = new ConcurrentHashMap<>();
    private final Map<String, Set<String>> byRelaxedName = new ConcurrentHashMap<>();
    private final OverrideTable overrides = new OverrideTable();
    private final Strategies strategies;
    private final boolean limiting;

    /** {@code limiting} is false where the whole limiter is switched off. */
    public LimitRegistry(Strategies strategies, boolean limiting) {
        this.strategies = strategies;
        this.limiting = limiting;
    }

    /** Adds or replaces one limit. Throws {@link InvalidLimitException} if it cannot work. */
    public void define(RateLimit limit) {
        replace(List.of(check(limit, false)), Set.of());
    }

    /** The limit that has this name now. Throws {@link InvalidCallException} if none has. */
    public ActiveLimit get(String name) {
        ActiveLimit limit = byName.get(name);
        return limit != null ? limit : findRelaxed(name);
    }

    /** The overrides that these limits obey. */
    public OverrideTable overrides() {
        return overrides;
    }

    /** All limits, by name. */
    public List<ActiveLimit> all() {
        return byName.values().stream()
                .sorted(Comparator.comparing(limit -> limit.settings().name()))
                .toList();
    }

    /**
     * A built-in strategy that counts in fixed windows, and needs no Redis rights beyond those of the limits that pass
     * the test. Empty if none of those is counted by a built-in strategy.
     */
    public Optional<StrategyInvoker> simplestStrategyFor(Predicate<RateLimit> test) {
        return Stream.of(true, false)
                .filter(atomic -> byName.values().stream()
                        .anyMatch(limit -> limit.isActive()
                                && limit.strategy().isBuiltIn()
                                && limit.strategy().has(Trait.ATOMIC) == atomic
                                && test.test(limit.settings())))
                .findFirst()
                .map(strategies::simplest);
    }

    /** {@code maxWaitIsSet} tells a max-wait that was set to zero from one that was left out. */
    ActiveLimit check(RateLimit limit, boolean maxWaitIsSet) {
        return new ActiveLimit(limit, strategies.invoker(limit.strategy()), overrides, limiting, maxWaitIsSet);
    }

    /** Puts limits in force, each in place of the one of its name, and removes others. */
    synchronized void replace(Collection<ActiveLimit> limits, Set<String> removed) {
        long added = limits.stream()
                .filter(limit -> !byName.containsKey(limit.settings().name()))
                .count();
        if (byName.size() + added - removed.size() > MOST_LIMITS) {
            throw new InvalidLimitException(
                    "There are more than " + MOST_LIMITS + " limits.", "Use keys or plans to tell callers apart.");
        }
        for (ActiveLimit limit : limits) {
            String name = limit.settings().name();
            byName.put(name, limit);
            byRelaxedName
                    .computeIfAbsent(Names.relaxed(name), _ -> new ConcurrentSkipListSet<>())
                    .add(name);
        }
        for (String name : removed) {
            byName.remove(name);
            byRelaxedName.computeIfPresent(
                    Names.relaxed(name), (_, names) -> names.remove(name) && names.isEmpty() ? null : names);
        }
    }

    // An environment variable cannot spell a name exactly, so a limit that only it defines is found by relaxed name.
    private ActiveLimit findRelaxed(String name) {
        List<String> alike = byRelaxedName.getOrDefault(Names.relaxed(name), Set.of()).stream()
                .limit(2)
                .toList();
        if (alike.size() > 1) {
            throw new InvalidCallException(
                    name, "it could mean '" + alike.get(0) + "' or '" + alike.get(1) + "'; spell it exactly");
        }
        ActiveLimit limit = alike.isEmpty() ? null : byName.get(alike.get(0));
        if (limit == null) {
            throw new InvalidCallException(
                    name,
                    "there is no such limit; name it in an annotation, or under limiter.limits with programmatic: true");
        }
        return limit;
    }
}
