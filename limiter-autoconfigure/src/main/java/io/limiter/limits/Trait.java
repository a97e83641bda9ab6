package io.limiter.limits;

import io.limiter.spi.AtomicCounterStrategy;
import io.limiter.spi.CounterStrategy;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;

/** What a strategy can do, and how its permits return. The built-in strategies are described here and nowhere else. */
public enum Trait {
    /** It charges nothing for a refusal, gives permits back, and applies a penalty. */
    ATOMIC,
    /** It replaces an estimate by the real cost, even beyond the max. */
    SETTLES,
    /** It counts by calendar days and months. */
    CALENDAR,
    /** Its permits can be taken in blocks and spent in memory. */
    PREFETCH,
    /** It holds {@code burst} permits rather than {@code max}. */
    BURST,
    /** All permits return together, when the window ends. */
    RETURNS_TOGETHER,
    /** Permits return one by one, no faster than {@code max} per window. */
    RETURNS_EVENLY;

    private static final Map<String, Set<Trait>> BUILT_IN = Map.of(
            "fixed-window", EnumSet.of(ATOMIC, SETTLES, CALENDAR, PREFETCH, RETURNS_TOGETHER),
            "sliding-window", EnumSet.of(ATOMIC, SETTLES, PREFETCH, RETURNS_EVENLY),
            "sliding-log", EnumSet.of(ATOMIC, SETTLES),
            "token-bucket", EnumSet.of(ATOMIC, SETTLES, PREFETCH, BURST, RETURNS_EVENLY),
            "concurrency", EnumSet.of(ATOMIC),
            "ttl-repair", EnumSet.of(RETURNS_TOGETHER),
            "time-bucket", EnumSet.of(RETURNS_TOGETHER));

    /** The names of the built-in strategies. */
    public static Set<String> builtInStrategies() {
        return BUILT_IN.keySet();
    }

    /** Whether the built-in strategy of this name has the trait. */
    public boolean isOf(String strategy) {
        return BUILT_IN.getOrDefault(strategy, Set.of()).contains(this);
    }

    /** An application's strategy may read any burst. If it replaces a built-in one, it has that one's traits too. */
    static Set<Trait> of(String name, CounterStrategy strategy, boolean builtIn) {
        Set<Trait> traits = EnumSet.noneOf(Trait.class);
        traits.addAll(BUILT_IN.getOrDefault(name, Set.of()));
        if (!builtIn) {
            traits.add(BURST);
            traits.remove(PREFETCH);
            traits.remove(ATOMIC);
            traits.remove(SETTLES);
            if (strategy instanceof AtomicCounterStrategy) {
                traits.add(ATOMIC);
            }
        }
        return traits;
    }
}
