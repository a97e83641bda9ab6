package io.limiter.redis;

import static java.util.Objects.requireNonNull;

import io.limiter.spi.Claim;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.ClusterSlotHashUtil;
import org.springframework.scheduling.support.TaskUtils;

/**
 * Sends each job to the node that owns its slot, and follows when slots move. Without Cluster there is one slot. The
 * map of owners changes on the timer's thread.
 */
final class SlotRouter {

    private static final int MOST_BOUNCES = 100;
    private static final long TRY_AGAIN_MILLIS = 5;
    private static final long RECONNECT_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final long DRAIN_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

    private final Map<Endpoint, NodeQueue> lanes = new ConcurrentHashMap<>();
    private final AtomicReferenceArray<NodeQueue> owners;
    private final ConnectionContext plant;
    private final @Nullable TopologyRefresher locator;
    private final FaultLog log;

    /** Holds the jobs of slots that have no known owner. */
    private final NodeQueue unknown;

    private volatile Set<NodeQueue> inUse;
    private volatile boolean armed;

    /** Also turns true behind a proxy that hides its shards, but still wants the keys of one call in one slot. */
    private volatile boolean slotted;

    private List<Topology.Range> ranges = List.of();
    private long lastReconnect = System.nanoTime() - RECONNECT_NANOS;
    private boolean closed;

    SlotRouter(Topology deployment, ConnectionContext plant) {
        this.plant = plant;
        boolean cluster = deployment.isCluster();
        this.slotted = cluster;
        this.log = new FaultLog(plant.rejections().remedies());
        this.unknown = new NodeQueue(null, plant, this);
        Command question = deployment.question();
        this.locator = question == null ? null : new TopologyRefresher(deployment, question, plant, this);
        NodeQueue first = question == null ? lane(deployment.seeds().get(0)) : unknown;
        this.owners = new AtomicReferenceArray<>(
                Collections.nCopies(cluster ? Topology.SLOTS : 1, first).toArray(NodeQueue[]::new));
        this.inUse = Set.of(first);
    }

    void start() {
        plant.timer()
                .scheduleWithFixedDelay(
                        TaskUtils.decorateTaskWithErrorHandler(this::tick, null, true),
                        0,
                        ConnectionContext.TICK_MILLIS,
                        TimeUnit.MILLISECONDS);
    }

    /** From now on, silence counts as an outage. */
    void arm() {
        armed = true;
    }

    int slot(Claim claim) {
        return slotted ? ClusterSlotHashUtil.calculateSlot(claim.key()) : 0;
    }

    void submit(Operation job) {
        owners.get(job.slot() % owners.length()).submit(job);
    }

    /** For a job that waited for a node. Its slot may have moved since; a question to that very node is dropped. */
    void resubmit(Operation job) {
        if (job.subject() == null) {
            job.abandon(new RedisFault("the connection changed"));
        } else {
            job.asking = false;
            submit(job);
        }
    }

    boolean isBacklogged(Claim claim) {
        return owners.get(slot(claim) % owners.length()).isBacklogged();
    }

    /** Whether each node has been reached, or has been given up on for now. */
    boolean hasSettled() {
        return inUse.stream()
                .allMatch(lane -> lane.link().wire() != null || lane.link().outage() != null);
    }

    List<String> outages() {
        return log.current();
    }

    void laneChanged() {
        if (!closed) {
            log.update(inUse);
        }
    }

    void located(List<Topology.Range> found) {
        if (closed) {
            return;
        }
        boolean complete = !inUse.contains(unknown);
        if (found.equals(ranges) && complete && inUse.size() == lanes.size()) {
            return;
        }
        ranges = found;
        NodeQueue[] next = new NodeQueue[owners.length()];
        Arrays.fill(next, unknown);
        found.forEach(range -> Arrays.fill(next, range.first(), range.last() + 1, lane(range.primary())));
        for (int slot = 0; slot < next.length; slot++) {
            owners.set(slot, next[slot]);
        }
        inUse = Set.copyOf(Arrays.asList(next));
        unknown.handOver(this::resubmit);
        for (NodeQueue lane : List.copyOf(lanes.values())) {
            if (inUse.contains(lane)) {
                lane.link().connectIfDue();
            } else if (lane.isIdle() || lane.link().outage() != null) {
                lanes.remove(requireNonNull(lane.endpoint()));
                lane.retire(this::resubmit);
                lane.link().close();
            }
        }
        laneChanged();
    }

    void notLocated(RedisFault fault) {
        if (inUse.contains(unknown)) {
            unknown.link().open(fault);
        }
    }

    /** Sends again what Redis turned back without running it, and fails the rest. */
    void onError(NodeQueue lane, List<? extends Operation> jobs, String error, boolean ranNothing) {
        String[] words = error.split(" ", -1);
        boolean failed = false;
        for (Operation job : jobs) {
            boolean bounced =
                    ranNothing && job.subject() != null && ++job.bounces <= MOST_BOUNCES && bounce(lane, job, words);
            if (!bounced) {
                job.abandon(new RedisFault(error));
                failed = true;
            }
        }
        Claim subject = jobs.get(0).subject();
        if (subject != null && failed && !ServerErrorTracker.isRedirect(error)) {
            plant.rejections().report(requireNonNull(lane.endpoint()), subject, error);
        }
        if (locator != null && !words[0].equals("NOSCRIPT")) {
            locator.doubt();
        }
        if (error.contains("READONLY")) {
            plant.timer().execute(() -> reconnect(lane));
        }
    }

    /** Gives refunds that are under way a moment, then fails what is left. */
    void close() {
        long start = System.nanoTime();
        while (System.nanoTime() - start < DRAIN_NANOS
                && !lanes.values().stream().allMatch(NodeQueue::isIdle)) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
        }
        CompletableFuture.runAsync(
                        () -> {
                            closed = true;
                            all().forEach(lane -> {
                                lane.retire(job -> job.abandon(new RedisFault("the application is shutting down")));
                                lane.link().close();
                            });
                        },
                        plant.timer())
                .join();
    }

    private boolean bounce(NodeQueue lane, Operation job, String[] error) {
        // Redis 6.2 answers ASK when any key of a call has left. Only a job that was alone knows that its own has.
        if (error[0].equals("ASK") && !job.alone) {
            job.alone = true;
            submit(job);
            return true;
        }
        switch (error[0]) {
            case "NOSCRIPT" -> {
                lane.forgetScripts();
                lane.submit(job);
            }
            case "MOVED", "ASK" ->
                plant.timer().execute(() -> {
                    NodeQueue target = lane(requireNonNull(lane.endpoint()).resolve(error[2]));
                    job.asking = error[0].equals("ASK");
                    if (!job.asking) {
                        owners.set(job.slot() % owners.length(), target);
                        ranges = List.of();
                    }
                    target.link().connectIfDue();
                    target.submit(job);
                });
            case "CROSSSLOT" -> {
                slotted = true;
                job.bounces = job.alone ? MOST_BOUNCES : job.bounces;
                job.alone = true;
                submit(job);
            }
            case "TRYAGAIN" -> {
                job.alone = true;
                plant.timer().schedule(() -> resubmit(job), TRY_AGAIN_MILLIS, TimeUnit.MILLISECONDS);
            }
            default -> {
                return false;
            }
        }
        return true;
    }

    // The node has become a replica. Behind a DNS name or a proxy, a new connection leads to the new primary.
    private void reconnect(NodeQueue lane) {
        Connection wire = lane.link().wire();
        if (wire != null && System.nanoTime() - lastReconnect > RECONNECT_NANOS) {
            lastReconnect = System.nanoTime();
            wire.close();
        }
    }

    private void tick() {
        if (closed) {
            return;
        }
        all().forEach(lane -> lane.tick(armed));
        if (!inUse.contains(unknown)) {
            unknown.handOver(this::resubmit); // Jobs that arrived just as their owner became known.
        }
        if (locator != null) {
            locator.tick(lanes.values(), !outages().isEmpty());
        }
        plant.rejections().tick();
    }

    private List<NodeQueue> all() {
        List<NodeQueue> all = new ArrayList<>(lanes.values());
        if (locator != null) {
            all.addAll(locator.seeds());
            if (closed || inUse.contains(unknown)) {
                all.add(unknown);
            }
        }
        return all;
    }

    private NodeQueue lane(Endpoint endpoint) {
        return closed ? unknown : lanes.computeIfAbsent(endpoint, key -> new NodeQueue(key, plant, this));
    }
}
