package io.limiter.observe;

import io.limiter.limits.RefusalLog.Refusals;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.ToLongFunction;

/**
 * Counts this instance's refusals by key, in bounded memory: the Misra-Gries sketch of frequent items.
 *
 * <p>When it is full, the keys of a limit each lose that limit's median weight, and those with none left are dropped. So
 * a key stays as long as it is refused more often than about once in 8,000 refusals. Its count since it was taken in
 * is kept beside its weight, and is exact. Only limits that fill more than their part of the sketch lose anything.
 */
final class RefusalSketch {

    static final int CAPACITY = 32_768;

    private static final int MOST_DRAINED = 1000;
    private static final int MOST_DRAINED_FOR_A_LIMIT = 100;
    private static final long IDLE_MILLIS = 60_000;

    private final Map<Id, Tally> tallies = new ConcurrentHashMap<>();

    private record Id(String limit, String key) {}

    private record Row(Id id, Tally tally, long amount) {}

    /** All but {@code count} is guarded by the sketch. */
    private static final class Tally {
        final LongAdder count = new LongAdder();
        long lostWeight;
        long drained;
        long countAtLastDrain;
        long activeAt;
    }

    void add(String limit, String key) {
        Id id = new Id(limit, key);
        Tally tally = tallies.get(id);
        if (tally == null) {
            if (tallies.size() >= CAPACITY) {
                purge();
            }
            tally = tallies.computeIfAbsent(id, _ -> new Tally());
        }
        tally.count.increment();
    }

    /** Hands over, by limit, the largest counts that were not handed over before. The rest wait for their turn. */
    synchronized Map<String, List<Refusals>> drain(long nowMillis) {
        tallies.values().removeIf(tally -> isIdle(tally, nowMillis));
        List<List<Row>> ranked = rowsByLimit(tally -> tally.count.sum() - tally.drained);
        ranked.sort(Comparator.comparingLong(rows -> -rows.getFirst().amount));
        Map<String, List<Refusals>> drained = new HashMap<>();
        int room = MOST_DRAINED;
        for (int rank = 0; rank < MOST_DRAINED_FOR_A_LIMIT; rank++) {
            for (List<Row> rows : ranked) {
                if (room > 0 && rank < rows.size() && rows.get(rank).amount > 0) {
                    Row row = rows.get(rank);
                    row.tally.drained += row.amount;
                    drained.computeIfAbsent(row.id.limit, _ -> new ArrayList<>())
                            .add(new Refusals(row.id.key, row.amount));
                    room--;
                }
            }
        }
        return drained;
    }

    int size() {
        return tallies.size();
    }

    private static boolean isIdle(Tally tally, long nowMillis) {
        long count = tally.count.sum();
        if (count != tally.countAtLastDrain || count == 0) {
            tally.countAtLastDrain = count;
            tally.activeAt = nowMillis;
        }
        return nowMillis - tally.activeAt > IDLE_MILLIS;
    }

    // The limits that are thinned hold at least half of the keys, so this frees at least a quarter of the sketch.
    private synchronized void purge() {
        if (tallies.size() < CAPACITY) {
            return;
        }
        List<List<Row>> ranked = rowsByLimit(tally -> tally.count.sum() - tally.lostWeight);
        for (List<Row> rows : ranked) {
            if (2L * rows.size() * ranked.size() >= CAPACITY) {
                long median = rows.get(rows.size() / 2).amount;
                for (Row row : rows) {
                    row.tally.lostWeight += median;
                    if (row.amount <= median) {
                        tallies.remove(row.id);
                    }
                }
            }
        }
    }

    /** Each limit's rows, the largest amount first. */
    private List<List<Row>> rowsByLimit(ToLongFunction<Tally> amount) {
        Map<String, List<Row>> byLimit = new HashMap<>();
        tallies.forEach((id, tally) -> byLimit.computeIfAbsent(id.limit, _ -> new ArrayList<>())
                .add(new Row(id, tally, amount.applyAsLong(tally))));
        byLimit.values().forEach(rows -> rows.sort(Comparator.comparingLong(row -> -row.amount)));
        return new ArrayList<>(byLimit.values());
    }
}
