package io.limiter.limits;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** This instance's copy of the overrides. Every call reads it, without a lock. Keys are in their stored form. */
public final class OverrideTable {

    /** Stands for a whole limit. No stored key is an asterisk. */
    public static final String WHOLE_LIMIT = "*";

    private final Map<String, Map<String, ActiveOverride>> byLimit = new ConcurrentHashMap<>();

    /** What an override is for: a stored key of a limit, or {@link #WHOLE_LIMIT}. */
    public record Target(String limit, String key) {}

    /** The override in force for this key alone, or with {@link #WHOLE_LIMIT} the one for the limit's base max. */
    public @Nullable ActiveOverride find(String limit, String key) {
        Map<String, ActiveOverride> ofLimit = byLimit.get(limit);
        ActiveOverride found = ofLimit == null ? null : ofLimit.get(key);
        return found == null || found.hasEnded() ? null : found;
    }

    /** The overrides in force for one limit. */
    public Stream<Map.Entry<Target, ActiveOverride>> of(String limit) {
        return byLimit.getOrDefault(limit, Map.of()).entrySet().stream()
                .filter(entry -> !entry.getValue().hasEnded())
                .map(entry -> Map.entry(new Target(limit, entry.getKey()), entry.getValue()));
    }

    /** All overrides in force. */
    public Stream<Map.Entry<Target, ActiveOverride>> all() {
        return byLimit.keySet().stream().flatMap(this::of);
    }

    /** How many are held, with those that have ended since the last {@link #prune}. */
    public int size() {
        return byLimit.values().stream().mapToInt(Map::size).sum();
    }

    public synchronized void put(Target target, ActiveOverride override) {
        byLimit.computeIfAbsent(target.limit, _ -> new ConcurrentHashMap<>()).put(target.key, override);
    }

    public synchronized void remove(Target target) {
        byLimit.computeIfPresent(target.limit, (_, ofLimit) -> {
            ofLimit.remove(target.key);
            return ofLimit.isEmpty() ? null : ofLimit;
        });
    }

    /** Frees the memory of those that have ended. */
    public synchronized void prune() {
        byLimit.values().forEach(ofLimit -> ofLimit.values().removeIf(ActiveOverride::hasEnded));
        byLimit.values().removeIf(Map::isEmpty);
    }
}
