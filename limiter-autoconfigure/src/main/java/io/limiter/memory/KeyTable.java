package io.limiter.memory;

import io.limiter.spi.Claim;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Holds a value for each key of each limit, in bounded memory. A limit only ever evicts its own keys, so a flood on one
 * limit frees no key of another.
 *
 * <p>A new key takes the place of the oldest one that has not been used since its last turn. This "second chance" order
 * is far cheaper for a new key than a cache that ranks its entries. No flood evicts a pinned key.
 */
public final class KeyTable<V extends KeyTable.Entry> {

    /** For each limit: so many recent keys, and as many pinned ones. */
    private static final int MOST_KEYS = 50_000;

    /** Past this many keys in all, a limit grows only up to its even part of {@link #RESERVE}. */
    private static final int BUDGET = 150_000;

    private static final int RESERVE = 40_000;
    private static final long SWEEP_MICROS = 2_000_000;

    private final Map<String, Section> sections = new ConcurrentHashMap<>();
    private final AtomicInteger size = new AtomicInteger();
    private final AtomicLong lastSweep = new AtomicLong();
    private final Ticker ticker;

    /** What the table holds. */
    public interface Entry {

        /** Whether nothing is lost by forgetting it. */
        boolean isIdle(long now);
    }

    public KeyTable(Ticker ticker) {
        this.ticker = ticker;
    }

    /** The value of the claim's key, which is made if there is none. */
    public V get(Claim claim, Supplier<V> create) {
        Section section = section(claim);
        Slot<V> slot = section.slots.get(claim.key());
        if (slot == null) {
            sweepIf(size.get() >= BUDGET);
            return section.add(claim.key(), create);
        }
        if (!slot.used) {
            slot.used = true;
        }
        return slot.value;
    }

    /** Keeps the claim's key until it is idle, if there is room to. */
    public void pin(Claim claim) {
        Section section = section(claim);
        Slot<V> slot = section.slots.get(claim.key());
        if (slot != null && !slot.pinned) {
            sweepIf(!section.pin(slot));
        }
    }

    /** The values that pass the test. */
    public List<V> matching(Predicate<V> test) {
        return sections.values().stream()
                .flatMap(section -> section.slots.values().stream())
                .map(slot -> slot.value)
                .filter(test)
                .toList();
    }

    /** Forgets every key. */
    public void clear() {
        sections.values().forEach(section -> section.removeIf(_ -> true));
    }

    private Section section(Claim claim) {
        Section section = sections.get(claim.limit().name());
        return section != null
                ? section
                : sections.computeIfAbsent(claim.limit().name(), _ -> new Section());
    }

    private void sweepIf(boolean crowded) {
        if (crowded) {
            long now = ticker.micros();
            long last = lastSweep.get();
            if (now - last > SWEEP_MICROS && lastSweep.compareAndSet(last, now)) {
                sections.values().forEach(section -> section.removeIf(value -> value.isIdle(now)));
            }
        }
    }

    /** Its flags are read without a lock: a stale one only costs a key its second chance, or a look under the lock. */
    private static final class Slot<T> {

        private final String key;
        private final T value;
        private boolean used;
        private boolean pinned;
        private boolean removed;

        Slot(String key, T value) {
            this.key = key;
            this.value = value;
        }
    }

    /** One limit's keys. They are read without a lock. */
    private final class Section {

        private final Map<String, Slot<V>> slots = new ConcurrentHashMap<>();
        private final Queue<Slot<V>> turns = new ArrayDeque<>();
        private int pinned;

        synchronized V add(String key, Supplier<V> create) {
            Slot<V> slot = slots.get(key);
            if (slot == null) {
                if (!mayGrow(slots.size() - pinned)) {
                    evictOne();
                }
                slot = new Slot<>(key, create.get());
                slots.put(key, slot);
                turns.add(slot);
                size.incrementAndGet();
            }
            return slot.value;
        }

        synchronized boolean pin(Slot<V> slot) {
            boolean room = mayGrow(pinned);
            if (room && !slot.pinned && !slot.removed) {
                slot.pinned = true;
                pinned++;
            }
            return room;
        }

        synchronized void removeIf(Predicate<V> test) {
            for (Slot<V> slot : slots.values()) {
                if (test.test(slot.value)) {
                    remove(slot);
                }
            }
            turns.removeIf(slot -> slot.removed);
        }

        // Other threads may mark keys as used all the while, so the chances end after one round.
        private void evictOne() {
            for (int chances = turns.size(); !turns.isEmpty(); chances--) {
                Slot<V> oldest = turns.remove();
                if (oldest.pinned) {
                    continue;
                }
                if (!oldest.used || chances <= 0) {
                    remove(oldest);
                    return;
                }
                oldest.used = false;
                turns.add(oldest);
            }
        }

        private void remove(Slot<V> slot) {
            slots.remove(slot.key);
            slot.removed = true;
            pinned -= slot.pinned ? 1 : 0;
            size.decrementAndGet();
        }

        private boolean mayGrow(int keys) {
            return keys < MOST_KEYS && (size.get() < BUDGET || keys <= RESERVE / 2 / sections.size());
        }
    }
}
