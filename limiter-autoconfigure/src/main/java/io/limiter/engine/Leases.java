package io.limiter.engine;

import io.limiter.memory.Counter;
import io.limiter.memory.Ticker;
import io.limiter.spi.Count;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the {@code concurrency} permits of this instance's calls alive, and counts those calls while Redis is out of reach.
 *
 * <p>One sweep renews all leases that are due, so their renewals share batches, and a short call needs none. A renewal also
 * stores a lease that Redis does not know. That is how calls from an outage, or from before a restart, get into the count.
 */
final class Leases {

    private static final Log LOG = LogFactory.getLog(Leases.class);
    private static final long RETRY_MILLIS = 1000;
    private static final int SWEEPS_PER_LEASE = 6;
    private static final long LONGEST_SWEEP_MICROS = 2_000_000;
    private static final long RESTORE_MICROS = 20_000;

    /** Past this many keys, only those with a call in progress are kept. */
    private static final int MOST_KEYS = 100_000;

    private final Map<CounterId, Holders> keys = new ConcurrentHashMap<>();
    private final Set<String> warned = ConcurrentHashMap.newKeySet();
    private final IntSupplier instances;
    private final Ticker ticker;
    private final Deadlines deadlines;
    private final ScheduledExecutorService timer;
    private final Consumer<CounterId> onChange;
    private volatile long sweepMicros = Long.MAX_VALUE;
    private @Nullable Future<?> sweeps;

    /** This instance's calls on one key. Apart from the volatile fields, it is used only inside the map's compute. */
    private static final class Holders {
        private final Set<Lease> leases = new HashSet<>(4);
        private long held;

        /** The most that Redis lately let this instance hold at once, less what others have taken of it since. */
        private long peak;

        private long peakUntil;

        /** Whether Redis may lack some of the leases. */
        private volatile boolean doubtful;

        private volatile long restoredAt;

        boolean add(Lease lease) {
            held += lease.claim.cost();
            return leases.add(lease);
        }

        void remove(Lease lease) {
            held -= leases.remove(lease) ? lease.claim.cost() : 0;
        }
    }

    /** {@code onChange} hears of a counter that may have room now. */
    Leases(
            IntSupplier instances,
            Ticker ticker,
            Deadlines deadlines,
            ScheduledExecutorService timer,
            Consumer<CounterId> onChange) {
        this.instances = instances;
        this.ticker = ticker;
        this.deadlines = deadlines;
        this.timer = timer;
        this.onChange = onChange;
    }

    /** Whether the permit was refused for calls in progress, rather than for a pause. */
    static boolean isFull(Permit permit) {
        return permit.limit.isLeased() && !permit.count.allowed() && permit.count.retryMillis() <= RETRY_MILLIS;
    }

    /** Takes in Redis's answer. A refusal is not remembered, since a call may end at any moment. */
    void learn(Permit permit, boolean taken, long askedAt) {
        permit.awaitsOthers = isFull(permit);
        if (taken) {
            hold(permit, askedAt, (holders, lease) -> {
                holders.add(lease);
                holders.peak = Math.min(holders.peak, holders.held + permit.remaining());
                if (holders.held >= holders.peak || askedAt >= holders.peakUntil) {
                    holders.peak = holders.held;
                    holders.peakUntil = askedAt + lease.micros();
                }
                return true;
            });
        }
    }

    /** Notes a call that an outage lets pass whatever the count. */
    void admit(Permit permit) {
        hold(permit, ticker.micros(), Holders::add);
    }

    /** Decides in an outage. This instance's calls may hold an even part of the max, or as much as they lately did. */
    void decideLocally(Permit permit) {
        long now = ticker.micros();
        hold(permit, now, (holders, lease) -> {
            holders.peak = now < holders.peakUntil ? holders.peak : 0;
            holders.peakUntil = now + lease.micros();
            long cost = permit.claim.cost();
            long share = Math.min(permit.max(), Math.max(Math.max(evenPart(lease), cost), holders.peak));
            boolean fits = holders.held + cost <= share && holders.add(lease);
            permit.count = Count.inWindow(fits, share - holders.held, RETRY_MILLIS, 0);
            permit.awaitsOthers = !fits;
            return fits;
        });
    }

    /** Call before Redis is asked about a key, so that it first hears of the calls that it may not know. */
    void restore(CounterId counter) {
        Holders holders = keys.get(counter);
        if (holders != null && holders.doubtful && ticker.micros() - holders.restoredAt > RESTORE_MICROS) {
            holders.restoredAt = ticker.micros();
            renew(counter, true);
        }
    }

    void renewAll() {
        keys.keySet().forEach(counter -> renew(counter, true));
    }

    /** {@code adds} runs while it has the key to itself, and tells whether it has added the lease. */
    private void hold(Permit permit, long askedAt, BiPredicate<Holders, Lease> adds) {
        Lease lease = new Lease(permit, askedAt);
        CounterId counter = permit.counter;
        keys.compute(counter, (_, known) -> {
            Holders holders = known == null ? new Holders() : known;
            if (adds.test(holders, lease)) {
                permit.hold((_, _) -> release(counter, lease));
            }
            if (permit.inOutage) {
                holders.doubtful = true;
            }
            return known == null && !permit.followed && keys.size() >= MOST_KEYS ? null : holders;
        });
        if (sweepMicros > lease.micros() / SWEEPS_PER_LEASE) {
            sweepAtLeastEvery(Math.min(LONGEST_SWEEP_MICROS, lease.micros() / SWEEPS_PER_LEASE));
        }
    }

    private CompletableFuture<?> release(CounterId counter, Lease lease) {
        keys.computeIfPresent(counter, (_, holders) -> {
            holders.remove(lease);
            boolean needed = !holders.leases.isEmpty() || (holders.peak > evenPart(lease) && keys.size() < MOST_KEYS);
            return needed ? holders : null;
        });
        return lease.release(() -> onChange.accept(counter));
    }

    private long evenPart(Lease lease) {
        return Counter.scaleUp(lease.claim.max(), 1, instances.getAsInt());
    }

    private synchronized void sweepAtLeastEvery(long micros) {
        if (micros < sweepMicros) {
            sweepMicros = micros;
            if (sweeps != null) {
                sweeps.cancel(false);
            }
            Runnable sweep = () -> keys.keySet().forEach(counter -> renew(counter, false));
            sweeps = timer.scheduleWithFixedDelay(sweep, 0, micros, TimeUnit.MICROSECONDS);
        }
    }

    /** Renews the key's leases that are due, or all of them, and forgets those that have lapsed. */
    private void renew(CounterId counter, boolean all) {
        long now = ticker.micros();
        List<Lease> due = new ArrayList<>();
        Holders left = keys.computeIfPresent(counter, (_, holders) -> {
            boolean everyOne = all || holders.doubtful;
            holders.doubtful = false;
            for (Lease lease : List.copyOf(holders.leases)) {
                if (lease.hasLapsed(now)) {
                    holders.remove(lease);
                    reportIfLeaked(lease);
                } else if (everyOne || lease.isDue(now)) {
                    due.add(lease);
                }
            }
            return holders.leases.isEmpty() && now >= holders.peakUntil ? null : holders;
        });
        if (left != null) {
            due.forEach(lease -> lease.renew(deadlines, now, () -> left.doubtful = true));
        }
    }

    private void reportIfLeaked(Lease lease) {
        if (lease.isLeaked() && warned.add(lease.claim.limit().name())) {
            LOG.warn("A call of limit '" + lease.claim.limit().name()
                    + "' was never closed, so its permit came back only "
                    + "when its lease ran out. Close each Acquisition, as with try-with-resources.");
        }
    }
}
