package io.limiter.redis;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The queue of one node. One trip is in flight at a time: a lone job leaves at once, and whatever arrives meanwhile
 * leaves together when the reply is in. Jobs keep their order.
 */
final class NodeQueue {

    private static final int MOST_QUEUED = 100_000;
    private static final int FEWEST_TO_SPLIT = 16;
    private static final long HEARTBEAT_MILLIS = 1000;

    private final Queue<Operation> queue = new ConcurrentLinkedQueue<>();
    private final AtomicInteger queued = new AtomicInteger();
    private final AtomicReference<@Nullable Batch> flight = new AtomicReference<>();
    private final Set<String> loadedScripts = ConcurrentHashMap.newKeySet();

    /** Refunds that were never sent, kept until the node is back. */
    private final BlockingQueue<Operation> parked = new LinkedBlockingQueue<>(MOST_QUEUED);

    private final @Nullable Endpoint endpoint;
    private final ConnectionContext plant;
    private final SlotRouter shards;
    private final NodeConnection link;
    private final AtomicLong millisSinceFullTrip = new AtomicLong(TimeUnit.DAYS.toMillis(1));
    private volatile boolean used;
    private volatile @Nullable Consumer<Operation> successor;
    private @Nullable Batch watched;
    private long millisInFlight;
    private long millisIdle;

    NodeQueue(@Nullable Endpoint endpoint, ConnectionContext plant, SlotRouter shards) {
        this.endpoint = endpoint;
        this.plant = plant;
        this.shards = shards;
        this.link = new NodeConnection(endpoint, plant, this::linkChanged);
    }

    @Nullable
    Endpoint endpoint() {
        return endpoint;
    }

    NodeConnection link() {
        return link;
    }

    void submit(Operation job) {
        RedisFault outage = link.outage();
        if (outage != null && successor == null) {
            turnAway(job, outage);
        } else if (queued.incrementAndGet() > MOST_QUEUED) {
            queued.decrementAndGet();
            job.abandon(new RedisFault("more than " + MOST_QUEUED + " calls are waiting for Redis"));
        } else {
            queue.add(job);
            pump();
        }
    }

    /** Whether the node answers promptly, but more is queued than it can take at once. */
    boolean isBacklogged() {
        return link.outage() == null
                && millisSinceFullTrip.get() < plant.timeout().toMillis() / 2;
    }

    boolean isIdle() {
        return flight.get() == null && queue.isEmpty();
    }

    void forgetScripts() {
        loadedScripts.clear();
    }

    /** Passes on what is waiting here, and all that still arrives. */
    void retire(Consumer<Operation> next) {
        successor = next;
        handOver(next);
    }

    /** Takes back the jobs that are waiting, for another node or for this one again. */
    void handOver(Consumer<Operation> next) {
        List<Operation> jobs = new ArrayList<>();
        parked.drainTo(jobs);
        for (Operation job = poll(); job != null; job = poll()) {
            jobs.add(job);
        }
        jobs.forEach(next);
    }

    void tick(boolean armed) {
        Batch trip = flight.get();
        millisInFlight = trip != null && trip == watched && armed
                ? millisInFlight + ConnectionContext.TICK_MILLIS
                : ConnectionContext.TICK_MILLIS;
        watched = trip;
        if (trip != null && millisInFlight >= Math.max(plant.timeout().toMillis(), 2 * ConnectionContext.TICK_MILLIS)) {
            link.fellSilent();
            flight.compareAndSet(trip, null);
        }
        link.tick(armed);
        millisSinceFullTrip.addAndGet(ConnectionContext.TICK_MILLIS);
        // An idle connection is kept alive, and a dead one is noticed before a call pays for it.
        millisIdle = used || link.wire() == null ? 0 : millisIdle + ConnectionContext.TICK_MILLIS;
        used = false;
        if (millisIdle >= HEARTBEAT_MILLIS) {
            submit(new CommandOperation(0, null, Command.of("PING")));
        }
        pump();
    }

    private void linkChanged() {
        loadedScripts.clear();
        if (link.outage() == null) {
            handOver(shards::resubmit);
        }
        shards.laneChanged();
        pump();
    }

    private void pump() {
        while (!queue.isEmpty()) {
            Consumer<Operation> next = successor;
            RedisFault outage = link.outage();
            if (next != null || outage != null) {
                for (Operation job = poll(); job != null; job = poll()) {
                    if (next != null) {
                        next.accept(job);
                    } else {
                        turnAway(job, requireNonNull(outage));
                    }
                }
                return;
            }
            Connection wire = link.wire();
            if (wire == null || flight.get() != null) {
                return;
            }
            Batch trip = new Batch();
            if (flight.compareAndSet(null, trip) && send(trip, wire)) {
                return;
            }
        }
    }

    /** Returns whether the trip is under way, in which case its end pumps again. */
    private boolean send(Batch trip, Connection wire) {
        for (Operation job = poll(); job != null; job = trip.isFull() ? null : poll()) {
            trip.add(job);
        }
        if (trip.jobs() == 0) {
            flight.compareAndSet(trip, null);
            return false;
        }
        used = true;
        long sentAt = System.nanoTime();
        wire.send(trip.commands(plant.scripts(), loadedScripts)).whenComplete((replies, failure) -> {
            try {
                if (failure == null) {
                    landed(trip, replies, sentAt);
                } else {
                    wire.close();
                    trip.lose(RedisFault.of(failure));
                    plant.timer().execute(link::connectIfDue);
                }
            } catch (RuntimeException e) {
                trip.lose(RedisFault.of(e));
            } finally {
                flight.compareAndSet(trip, null);
                pump();
            }
        });
        return true;
    }

    private void landed(Batch trip, List<@Nullable Object> replies, long sentAt) {
        long now = System.nanoTime();
        if (trip.isFull() && now - sentAt < plant.timeout().toNanos() / 2) {
            millisSinceFullTrip.set(0);
        }
        // Waking callers takes about as long as Redis does, unless their jobs merged. Once as many wait as are still to
        // be woken, their trip leaves, so that the callers settle into two halves and both kinds of work go on at once.
        boolean split = trip.unmerged() >= FEWEST_TO_SPLIT;
        IntConsumer leaveEarly = left -> {
            if (split && queued.get() >= Math.min(left, Batch.HEAVIEST) && flight.compareAndSet(trip, null)) {
                pump();
            }
        };
        trip.complete(replies, leaveEarly, (jobs, error, ranNothing) -> shards.onError(this, jobs, error, ranNothing));
        if (trip.servesClaims()) {
            plant.listener().onTrip(trip.jobs(), now - sentAt);
        }
    }

    private void turnAway(Operation job, RedisFault outage) {
        if (job.outlastsOutage()) {
            parked.offer(job);
        }
        job.abandon(outage);
    }

    private @Nullable Operation poll() {
        Operation job = queue.poll();
        if (job != null) {
            queued.decrementAndGet();
        }
        return job;
    }
}
