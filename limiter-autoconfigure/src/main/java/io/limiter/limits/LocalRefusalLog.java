package io.limiter.limits;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Keeps the most refused keys in this instance alone, for {@code limiter.store=memory}. */
public final class LocalRefusalLog implements RefusalLog {

    /** By minute, limit and key. */
    private final NavigableMap<Long, Map<String, Map<String, Long>>> counts = new TreeMap<>();

    @Override
    public synchronized void add(Map<String, List<Refusals>> byLimit, long nowMillis) {
        long minute = RefusalLog.minuteOf(nowMillis);
        counts.headMap(minute - MINUTES, true).clear();
        byLimit.forEach((limit, added) -> {
            Map<String, Long> byKey =
                    counts.computeIfAbsent(minute, _ -> new HashMap<>()).computeIfAbsent(limit, _ -> new HashMap<>());
            added.forEach(refusals -> byKey.merge(refusals.key(), refusals.count(), Long::sum));
            byKey.entrySet().stream()
                    .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
                    .skip(KEYS_KEPT)
                    .map(Map.Entry::getKey)
                    .toList()
                    .forEach(byKey::remove);
        });
    }

    @Override
    public synchronized List<Refusals> read(String limit, long nowMillis) {
        return counts.tailMap(RefusalLog.minuteOf(nowMillis) - MINUTES, false).values().stream()
                .flatMap(byLimit -> byLimit.getOrDefault(limit, Map.of()).entrySet().stream())
                .map(entry -> new Refusals(entry.getKey(), entry.getValue()))
                .toList();
    }
}
