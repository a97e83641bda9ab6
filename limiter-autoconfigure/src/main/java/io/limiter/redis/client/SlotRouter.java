package io.limiter.redis.client;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.ClusterSlotHashUtil;

/** Knows which node owns each slot, and keeps a queue for each node. Without Cluster, one node owns all slots. */
final class SlotRouter {

    private final Map<Endpoint, NodeQueue> nodes = new LinkedHashMap<>();
    private final AtomicReferenceArray<NodeQueue> owners = new AtomicReferenceArray<>(Topology.SLOTS);
    private final Function<@Nullable Endpoint, NodeQueue> newNode;
    private final List<NodeQueue> seeds;

    /** Holds the operations of slots that have no known owner. */
    private final NodeQueue unknown;

    private volatile Set<NodeQueue> primaries = Set.of();
    private List<Topology.Range> ranges = List.of();

    SlotRouter(Topology topology, Function<@Nullable Endpoint, NodeQueue> newNode) {
        this.newNode = newNode;
        this.unknown = newNode.apply(null);
        this.seeds = topology.seeds().stream().map(this::node).toList();
        NodeQueue first = topology.kind() == Topology.Kind.SINGLE ? seeds.getFirst() : unknown;
        IntStream.range(0, Topology.SLOTS).forEach(slot -> owners.set(slot, first));
        this.primaries = Set.of(first);
    }

    /** Any thread may ask. */
    NodeQueue ownerOf(String key) {
        return owners.get(primaries.size() == 1 ? 0 : ClusterSlotHashUtil.calculateSlot(key));
    }

    /** Any thread may call it. */
    void submit(Operation<?> operation) {
        operation.asking = false;
        ownerOf(operation.key()).submit(operation);
    }

    NodeQueue node(Endpoint endpoint) {
        return nodes.computeIfAbsent(endpoint, newNode);
    }

    List<NodeQueue> seeds() {
        return seeds;
    }

    /** The nodes that have an address. */
    List<NodeQueue> nodes() {
        return List.copyOf(nodes.values());
    }

    /** The owners of slots. One with no address stands for those that are not known. */
    Set<NodeQueue> primaries() {
        return primaries;
    }

    /** A node has said that the key's slot is now with another. */
    void moved(String key, NodeQueue owner) {
        ranges = List.of();
        if (!primaries.contains(owner)) {
            primaries = Stream.concat(primaries.stream(), Stream.of(owner)).collect(Collectors.toUnmodifiableSet());
        }
        owners.set(ClusterSlotHashUtil.calculateSlot(key), owner);
    }

    void assign(List<Topology.Range> found) {
        if (!found.equals(ranges)) {
            ranges = found;
            NodeQueue[] next = new NodeQueue[Topology.SLOTS];
            Arrays.fill(next, unknown);
            found.forEach(range -> Arrays.fill(next, range.first(), range.last() + 1, node(range.primary())));
            IntStream.range(0, next.length).forEach(slot -> owners.set(slot, next[slot]));
            primaries = Set.copyOf(Arrays.asList(next));
            unknown.drain().forEach(this::submit);
            unassignable(new RedisFault("no node serves some of the slots"));
        }
        for (NodeQueue node : nodes()) {
            if (!primaries.contains(node) && !seeds.contains(node) && node.isIdle()) {
                nodes.remove(requireNonNull(node.endpoint()));
                node.retire(this::submit);
            }
        }
    }

    /** Nobody can say where the primaries are, so what waits for them should wait no longer. */
    void unassignable(RedisFault reason) {
        if (primaries.contains(unknown)) {
            unknown.connection().open(reason);
        }
    }

    void tick() {
        for (NodeQueue node : nodes()) {
            if (node.connection().outage() != null && !primaries.contains(node)) {
                node.drain().forEach(this::submit); // Durable operations follow their slot to its new owner.
            }
            node.tick();
        }
        if (primaries.contains(unknown)) {
            unknown.tick();
        } else {
            unknown.drain().forEach(this::submit); // These arrived just as their owner became known.
        }
    }

    /** Closes every connection, and passes on what is waiting and all that still arrives. */
    void close(Consumer<Operation<?>> next) {
        nodes().forEach(node -> node.retire(next));
        unknown.retire(next);
    }
}
