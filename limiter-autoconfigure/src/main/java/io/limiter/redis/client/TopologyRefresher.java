package io.limiter.redis.client;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Keeps asking where the primaries are. It stays with one node while all is well, and tries the others in turn while
 * it is not.
 */
final class TopologyRefresher {

    private static final long EAGER_MILLIS = 200;
    private static final long CALM_MILLIS = 500;
    private static final long CALM_CLUSTER_MILLIS = 5000;

    private final ConnectionContext context;
    private @Nullable RedisFault failure;
    private boolean doubted = true;
    private boolean asking;
    private long askedAt = -EAGER_MILLIS;
    private int turn;
    private int misses;

    TopologyRefresher(ConnectionContext context) {
        this.context = context;
    }

    /** Something suggests that the primaries have changed. */
    void doubt() {
        doubted = true;
    }

    /** Why none of the nodes could say, or null if one could or some have yet to be asked. */
    @Nullable
    RedisFault failure() {
        return failure;
    }

    /** Completes with the primaries, or with none if it is not time to ask or nobody answers. */
    CompletableFuture<List<Topology.Range>> refreshIfDue(Topology topology, List<NodeQueue> nodes, boolean troubled) {
        long calm = topology.kind() == Topology.Kind.CLUSTER ? CALM_CLUSTER_MILLIS : CALM_MILLIS;
        boolean inFirstRound = misses > 0 && failure == null;
        if (asking || (!inFirstRound && context.now() - askedAt < (troubled || doubted ? EAGER_MILLIS : calm))) {
            return CompletableFuture.completedFuture(List.of());
        }
        List<NodeQueue> reachable =
                nodes.stream().filter(node -> node.connection().isConnected()).toList();
        if (reachable.isEmpty()) {
            if (nodes.stream().allMatch(node -> node.connection().outage() != null)) {
                failure = nodes.getFirst().connection().outage();
            }
            return CompletableFuture.completedFuture(List.of());
        }
        turn = (turn + (troubled || misses > 0 ? 1 : 0)) % reachable.size();
        return ask(topology, reachable.get(turn), nodes.size());
    }

    private CompletableFuture<List<Topology.Range>> ask(Topology topology, NodeQueue node, int nodes) {
        Endpoint endpoint = requireNonNull(node.endpoint());
        asking = true;
        doubted = false;
        askedAt = context.now();
        return node.connection()
                .ask(topology.question())
                .thenApply(answer -> topology.primaries(endpoint, answer))
                .orTimeout(Math.max(1000, context.timeoutMillis()), TimeUnit.MILLISECONDS)
                .handleAsync(
                        (ranges, thrown) -> {
                            asking = false;
                            if (thrown == null && !ranges.isEmpty()) {
                                misses = 0;
                                failure = null;
                                return ranges;
                            }
                            doubted = true;
                            if (++misses >= nodes) {
                                failure = thrown != null
                                        ? RedisFault.of(thrown)
                                        : new RedisFault(endpoint + " knows of no primary");
                            }
                            return List.of();
                        },
                        context::execute);
    }
}
