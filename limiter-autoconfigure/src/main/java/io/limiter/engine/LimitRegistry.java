package io.limiter.engine;

import io.limiter.InvalidCallException;
import io.limiter.InvalidLimitException;
import io.limiter.RateLimit;
import io.limiter.limits.Names;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/** The limits in force, by name. */
public final class LimitRegistry {

    private static final int MOST_LIMITS = 100_000;

    private final Map<String, Slot> slots = new ConcurrentHashMap<>();
    private final Map<String, List<Slot>> byRelaxedName = new ConcurrentHashMap<>();
    private final Lock changing = new ReentrantLock();
    private final Strategies strategies;
    private final boolean limiting;
    private final Runnable loader;

    /** The loader defines the application's limits, for a call that comes before startup has done so. */
    public LimitRegistry(Strategies strategies, boolean limiting, Runnable loader) {
        this.strategies = strategies;
        this.limiting = limiting;
        this.loader = loader;
    }

    /** Checks a limit against its strategy. Throws {@link InvalidLimitException} if it cannot work. */
    public ActiveLimit check(RateLimit limit) {
        return new ActiveLimit(limit, strategies, limiting);
    }

    /** Puts rules in force, each in place of the one of its name. */
    public void install(Collection<ActiveLimit> rules) {
        changing.lock();
        try {
            long added = rules.stream()
                    .filter(rule -> !slots.containsKey(rule.limit().name()))
                    .count();
            if (slots.size() + added > MOST_LIMITS) {
                throw new InvalidLimitException(
                        "There are more than " + MOST_LIMITS + " limits.", "Use keys or plans to tell callers apart.");
            }
            for (ActiveLimit rule : rules) {
                slots.computeIfAbsent(rule.limit().name(), name -> newSlot(name, rule)).rule = rule;
            }
        } finally {
            changing.unlock();
        }
    }

    /** Adds or replaces one limit. */
    public void define(RateLimit limit) {
        loader.run();
        install(List.of(check(limit)));
    }

    /** Supplies whichever rule has this name at the time. Throws {@link InvalidCallException} if none has. */
    public Supplier<ActiveLimit> follow(String name) {
        Slot slot = slots.get(name);
        return slot != null ? slot : find(name);
    }

    /** All rules, by name. */
    public List<ActiveLimit> all() {
        return slots.values().stream()
                .map(Slot::get)
                .sorted(Comparator.comparing(rule -> rule.limit().name()))
                .toList();
    }

    // Two are enough to know that a relaxed name is ambiguous.
    private Slot newSlot(String name, ActiveLimit rule) {
        Slot slot = new Slot(rule);
        byRelaxedName.merge(Names.relaxed(name), List.of(slot), (known, added) -> List.of(known.get(0), slot));
        return slot;
    }

    // An environment variable cannot spell a name exactly, so a limit that only it defines is found by relaxed name.
    private Slot find(String name) {
        loader.run();
        Slot exact = slots.get(name);
        if (exact != null) {
            return exact;
        }
        List<Slot> alike = byRelaxedName.getOrDefault(Names.relaxed(name), List.of());
        if (alike.size() > 1) {
            throw new InvalidCallException(
                    name,
                    "it could mean '" + alike.get(0).get().limit().name() + "' or '"
                            + alike.get(1).get().limit().name() + "'; spell it exactly");
        }
        if (alike.isEmpty()) {
            throw new InvalidCallException(
                    name,
                    "there is no such limit; name it in an annotation, or under "
                            + "limiter.limits with programmatic: true");
        }
        return alike.get(0);
    }

    private static final class Slot implements Supplier<ActiveLimit> {

        private volatile ActiveLimit rule;

        Slot(ActiveLimit rule) {
            this.rule = rule;
        }

        @Override
        public ActiveLimit get() {
            return rule;
        }
    }
}
