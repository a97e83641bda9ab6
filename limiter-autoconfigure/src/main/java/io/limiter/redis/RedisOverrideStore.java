package io.limiter.redis;

import io.limiter.RateLimitOverrides;
import io.limiter.limits.ActiveOverride;
import io.limiter.limits.OverrideStore;
import io.limiter.limits.OverrideTable;
import io.limiter.limits.OverrideTable.Target;
import io.limiter.redis.OverrideScript.Changes;
import io.limiter.redis.OverrideScript.Entry;
import io.limiter.redis.OverrideScript.Result;
import io.limiter.redis.SideChannel.Failure;
import io.limiter.redis.client.ClientListener;
import io.limiter.redis.client.Fault;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Keeps overrides in Redis, and this instance's table in step with them.
 *
 * <p>Redis holds the overrides and a log of their last changes. An instance polls for the log's end, and reads only the
 * changes that it lacks. It reads all overrides when it starts, and when the log no longer reaches back to what it knows.
 */
public final class RedisOverrideStore implements OverrideStore {

    /** How often to {@link #poll}, so that a change holds everywhere within a second. */
    public static final Duration POLL_INTERVAL = Duration.ofMillis(250);

    private static final Log LOG = LogFactory.getLog(RateLimitOverrides.class);
    private static final int RESTORED_AT_ONCE = 200;
    private static final int TRIES_AT_STARTUP = 5;
    private static final int POLLS_BETWEEN_PRUNING = 240;

    private final ReentrantLock lock = new ReentrantLock();
    private final OverrideScript script;
    private final OverrideTable table;
    private final LongSupplier clock;
    private final RedisStore store;

    /** Counts the signs of an outage: the client's faults, and this class's own failures. */
    private final AtomicLong troubles = new AtomicLong();

    private volatile @Nullable String fault;

    /** The last change that the table has; empty if Redis holds none. */
    private String mark = "";

    private String created = "";
    private long troublesAtLastSuccess;
    private long polls;

    public RedisOverrideStore(RedisStore store, OverrideTable table, LongSupplier clock) {
        this.script = new OverrideScript(store, clock);
        this.table = table;
        this.clock = clock;
        this.store = store;
        store.addListener(new ClientListener() {
            @Override
            public void onFaults(Set<Fault> faults) {
                if (faults.stream().anyMatch(each -> each.type() == Fault.Type.UNAVAILABLE)) {
                    troubles.incrementAndGet();
                }
            }
        });
    }

    @Override
    public boolean put(Target target, long max, long millis) {
        return write(new Entry(target, max, millis));
    }

    @Override
    public boolean remove(Target target) {
        return write(new Entry(target, 0, 0));
    }

    /** Brings the table up to date, and blocks meanwhile. If Redis does not answer, the table stays as it is. */
    public void poll() {
        // A JVM that is starting may be too slow for the timeout, but must have the overrides for its first call.
        int tries = polls == 0 ? TRIES_AT_STARTUP : 1;
        while (tries > 0 && !synchronize(false) && !store.isBreakerOpen()) {
            tries--;
        }
        if (++polls % POLLS_BETWEEN_PRUNING == 0) {
            table.prune();
        }
    }

    /** Why overrides that exist are not applied here, if so. */
    public Optional<String> fault() {
        return Optional.ofNullable(fault);
    }

    private boolean write(Entry entry) {
        try {
            boolean done = script.write(List.of(entry), false).getFirst() == Result.DONE;
            synchronize(true);
            return done;
        } catch (Failure e) {
            throw e.toUnavailable(entry.target().limit(), OverrideScript.RIGHTS);
        }
    }

    private boolean synchronize(boolean knownToHaveChanged) {
        boolean exist = false;
        lock.lock();
        try {
            long troublesBefore = troubles.get();
            if (knownToHaveChanged || script.hasChangedSince(mark)) {
                exist = true;
                catchUp();
            }
            troublesAtLastSuccess = troublesBefore;
            if (fault != null) {
                fault = null;
                LOG.info("The overrides in Redis can be read again");
            }
            return true;
        } catch (Failure e) {
            // An outage is the fault log's to report.
            troubles.incrementAndGet();
            if ((exist || !mark.isEmpty()) && e.isDenied() && fault == null) {
                fault = "Redis holds overrides that this instance cannot read: " + e.explain(OverrideScript.RIGHTS);
                LOG.error(fault);
            }
            return false;
        } finally {
            lock.unlock();
        }
    }

    private void catchUp() throws Failure {
        Changes changes;
        do {
            changes = script.changesSince(mark);
            List<Entry> entries = changes.entries();
            if (entries != null) {
                entries.forEach(this::apply);
            } else if (!created.equals(changes.created()) && restore()) {
                changes = script.changesSince("");
                reload();
            } else {
                reload();
            }
            created = changes.created();
            mark = changes.mark();
        } while (!changes.isLatest() && !mark.isEmpty());
    }

    private void reload() throws Failure {
        Set<Target> gone = new HashSet<>(table.all().map(Map.Entry::getKey).toList());
        script.scan(entry -> {
            gone.remove(entry.target());
            apply(entry);
        });
        gone.forEach(table::remove);
    }

    // The stored set outlives each of its overrides. So if it is gone while some are in force here, Redis has lost it.
    // After an outage that means a restart without persistence. Otherwise somebody has deleted it.
    private boolean restore() throws Failure {
        List<Map.Entry<Target, ActiveOverride>> held = table.all().toList();
        if (held.isEmpty()) {
            return false;
        }
        if (troubles.get() == troublesAtLastSuccess) {
            LOG.warn("The overrides were deleted from Redis, so the " + held.size() + " that were in force have ended");
            return false;
        }
        for (int from = 0; from < held.size(); from += RESTORED_AT_ONCE) {
            List<Entry> entries = held.subList(from, Math.min(held.size(), from + RESTORED_AT_ONCE)).stream()
                    .map(each -> new Entry(
                            each.getKey(),
                            each.getValue().max(),
                            each.getValue().millisLeft()))
                    .toList();
            script.write(entries, true);
        }
        LOG.warn(
                "Redis came back without its overrides. This instance wrote back the " + held.size() + " that it held");
        return true;
    }

    private void apply(Entry entry) {
        if (entry.millisLeft() > 0) {
            table.put(entry.target(), ActiveOverride.lasting(entry.max(), entry.millisLeft(), clock));
        } else {
            table.remove(entry.target());
        }
    }
}
