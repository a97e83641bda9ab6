package io.limiter.redis;

import static java.util.Objects.requireNonNull;

import java.util.Collection;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Keeps asking a Sentinel or Cluster node where the primaries are. It stays with one seed while all is well, and tries
 * the others in turn while it is not. Runs on the timer's thread.
 */
final class TopologyRefresher {

    private static final long EAGER_MILLIS = 200;
    private static final long SENTINEL_MILLIS = 500;
    private static final long CLUSTER_MILLIS = 5000;

    private final Topology deployment;
    private final Command question;
    private final ConnectionContext plant;
    private final SlotRouter shards;
    private final List<NodeQueue> seeds;
    private volatile boolean doubted = true;
    private long millisSinceAsking = EAGER_MILLIS;
    private int turn;
    private boolean asking;

    TopologyRefresher(Topology deployment, Command question, ConnectionContext plant, SlotRouter shards) {
        this.deployment = deployment;
        this.question = question;
        this.plant = plant;
        this.shards = shards;
        this.seeds = deployment.seeds().stream()
                .map(seed -> new NodeQueue(seed, plant, shards))
                .toList();
    }

    /** Something suggests that the primaries have changed. Any thread may say so. */
    void doubt() {
        doubted = true;
    }

    List<NodeQueue> seeds() {
        return seeds;
    }

    /** {@code others} are the known primaries, which on Cluster can answer as well as any seed. */
    void tick(Collection<NodeQueue> others, boolean troubled) {
        millisSinceAsking += ConnectionContext.TICK_MILLIS;
        long calm = deployment.isCluster() ? CLUSTER_MILLIS : SENTINEL_MILLIS;
        if (asking || millisSinceAsking < (troubled || doubted ? EAGER_MILLIS : calm)) {
            return;
        }
        List<NodeQueue> reachable = Stream.concat(
                        seeds.stream(), deployment.isCluster() ? others.stream() : Stream.empty())
                .filter(lane -> lane.link().wire() != null)
                .toList();
        if (!reachable.isEmpty()) {
            turn = (turn + (troubled ? 1 : 0)) % reachable.size();
            ask(reachable.get(turn));
        } else if (seeds.stream().allMatch(seed -> seed.link().outage() != null)) {
            shards.notLocated(requireNonNull(seeds.get(0).link().outage()));
        }
    }

    private void ask(NodeQueue seed) {
        Endpoint endpoint = requireNonNull(seed.endpoint());
        CommandOperation job = new CommandOperation(0, null, question);
        asking = true;
        doubted = false;
        millisSinceAsking = 0;
        seed.submit(job);
        job.result()
                .thenApply(replies -> deployment.primaries(endpoint, replies.get(0)))
                .orTimeout(Math.max(1000, plant.timeout().toMillis()), TimeUnit.MILLISECONDS)
                .whenCompleteAsync(
                        (ranges, failure) -> {
                            asking = false;
                            if (failure == null && !ranges.isEmpty()) {
                                shards.located(ranges);
                                return;
                            }
                            turn++;
                            doubted = true;
                            if (failure != null || endpoint.sentinel() || deployment.isCluster()) {
                                shards.notLocated(
                                        failure != null
                                                ? RedisFault.of(failure)
                                                : new RedisFault(endpoint + " knows of no primary"));
                            } else {
                                millisSinceAsking =
                                        EAGER_MILLIS; // A listed node that is a replica: try the next at once.
                            }
                        },
                        plant.timer());
    }
}
