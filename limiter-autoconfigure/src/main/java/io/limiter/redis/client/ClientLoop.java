package io.limiter.redis.client;

import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.support.TaskUtils;

/** A client from one start to the next stop. It ticks its parts, and passes what each finds on to the others. */
final class ClientLoop {

    private static final long DRAIN_MILLIS = 200;

    private final CompletableFuture<?> settled = new CompletableFuture<>();
    private final ScheduledExecutorService timer = new ScheduledThreadPoolExecutor(
            1, Connector.threads("redis-timer"), new ThreadPoolExecutor.DiscardPolicy());
    private final ConnectionContext context;
    private final SlotRouter router;
    private final TopologyRefresher refresher;
    private final ShardingDetector detector;
    private final ServerErrorTracker errors;
    private final RetryPolicy retries;
    private Topology topology;
    private Set<Fault> faults = Set.of();
    private int generation;
    private @Nullable Stopping stopping;

    private record Stopping(long due, Consumer<Operation<?>> leftovers, CompletableFuture<?> done) {}

    ClientLoop(Topology topology, ConnectionContext context) {
        this.topology = topology;
        this.context = context;
        this.router = new SlotRouter(topology, endpoint -> new NodeQueue(endpoint, context, this::onRejection));
        this.refresher = new TopologyRefresher(context);
        this.detector = new ShardingDetector(context, this::submit);
        this.errors = new ServerErrorTracker(context, this::submit);
        this.retries = new RetryPolicy(router, context, errors);
        context.sharding(
                switch (topology.kind()) {
                    case SINGLE -> Sharding.BY_KEY;
                    case CLUSTER -> Sharding.BY_TAG;
                    case SENTINEL, REPLICATED -> Sharding.NONE;
                });
    }

    void start() {
        context.execute(this::tickAndRepeat);
    }

    // The timer is another thread, because a loop that has a timeout to watch takes longer over each reply.
    private void tickAndRepeat() {
        timer.schedule(
                () -> context.execute(this::tickAndRepeat), ConnectionContext.TICK_MILLIS, TimeUnit.MILLISECONDS);
        TaskUtils.decorateTaskWithErrorHandler(this::tick, null, true).run();
    }

    /** Any thread may call it. */
    void submit(Operation<?> operation) {
        operation.submittedAt = context.now();
        router.submit(operation);
    }

    /** Any thread may ask. */
    boolean isKeepingUp(String key) {
        return router.ownerOf(key).connection().isKeepingUp();
    }

    Sharding sharding() {
        return context.sharding();
    }

    /** Completes once each primary has been reached, or has been given up on for now. */
    CompletableFuture<?> settled() {
        return settled;
    }

    /** Gives what is under way a moment, then closes the connections and passes on what was never sent. Blocks. */
    void stop(Consumer<Operation<?>> leftovers) {
        CompletableFuture<?> done = new CompletableFuture<>();
        context.execute(() -> stopping = new Stopping(context.now() + DRAIN_MILLIS, leftovers, done));
        done.join();
    }

    /** Ends the threads. */
    void close() {
        timer.shutdownNow();
        context.close();
    }

    private void tick() {
        if (stopping != null
                && (context.now() > stopping.due || router.nodes().stream().allMatch(NodeQueue::isIdle))) {
            router.close(stopping.leftovers);
            settled.complete(null);
            stopping.done.complete(null);
            return;
        }
        context.tick();
        router.tick();
        errors.tick();
        boolean ready = topology.kind() == Topology.Kind.SINGLE ? detectSharding() : refreshTopology();
        publishFaults();
        if (ready) {
            settled.complete(null);
        }
    }

    private boolean detectSharding() {
        NodeConnection only = router.seeds().getFirst().connection();
        if (only.generation() != generation) {
            generation = only.generation();
            detector.doubt();
        }
        if (only.pipeline() != null) {
            detector.detectIfDue();
        }
        return only.outage() != null || detector.hasTried();
    }

    private boolean refreshTopology() {
        boolean troubled = unavailable().findAny().isPresent();
        refresher
                .refreshIfDue(
                        topology, topology.kind() == Topology.Kind.CLUSTER ? router.nodes() : router.seeds(), troubled)
                .thenAccept(ranges -> {
                    if (!ranges.isEmpty() && stopping == null) {
                        router.assign(ranges);
                    }
                });
        RedisFault failure = refresher.failure();
        if (failure != null) {
            router.unassignable(failure);
        }
        return router.primaries().stream()
                .map(NodeQueue::connection)
                .allMatch(node -> node.pipeline() != null || node.outage() != null);
    }

    private void onRejection(NodeQueue node, Batch.Rejection rejection) {
        ServerError error = rejection.error();
        if (!error.code().equals("NOSCRIPT")) {
            refresher.doubt();
        }
        if (error.code().equals("MOVED") && topology.kind() == Topology.Kind.SINGLE) {
            topology = topology.asCluster();
        }
        if (topology.kind() == Topology.Kind.CLUSTER || (error.isCrossSlot() && context.sharding() == Sharding.NONE)) {
            context.sharding(Sharding.BY_TAG);
        }
        retries.handle(node, rejection);
    }

    private void publishFaults() {
        Set<Fault> now = Stream.of(
                        unavailable(),
                        hiddenTopology(),
                        errors.faults(),
                        context.incidents().current())
                .flatMap(some -> some)
                .collect(Collectors.toUnmodifiableSet());
        if (!now.equals(faults)) {
            faults = now;
            context.listener().onFaults(now);
        }
    }

    private Stream<Fault> unavailable() {
        return router.primaries().stream()
                .flatMap(node -> Stream.ofNullable(node.connection().outage())
                        .map(outage -> new Fault(Fault.Type.UNAVAILABLE, node.endpoint(), "", outage.reason())));
    }

    // Redirects alone keep the count exact, but they would not show the way after a failover.
    private Stream<Fault> hiddenTopology() {
        RedisFault failure = refresher.failure();
        return failure != null
                        && topology.kind() == Topology.Kind.CLUSTER
                        && unavailable().findAny().isEmpty()
                ? Stream.of(
                        new Fault(Fault.Type.TOPOLOGY_HIDDEN, topology.seeds().getFirst(), "", failure.reason()))
                : Stream.empty();
    }
}
