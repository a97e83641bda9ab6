package io.limiter.redis.client;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** The operations that were waiting for a node, in as few commands as possible, written at once. */
final class Batch {

    /** Bounds one batch, so that its first operations do not wait long for its last. */
    static final int HEAVIEST = 512;

    private static final Command ASKING = Command.of("ASKING");

    private final List<Request> requests = new ArrayList<>(2);
    private final Map<String, Request> lastByShard = new HashMap<>();
    private final Sharding sharding;
    private int[] commandCounts = {};
    private int size;
    private int weight;
    private boolean servesCallers;

    /** A request that the node answered with an error. {@code ranNothing} if its first command was refused. */
    record Rejection(List<? extends Operation<?>> operations, ServerError error, boolean ranNothing) {}

    Batch(Sharding sharding) {
        this.sharding = sharding;
    }

    void add(Operation<?> operation) {
        size++;
        String shard = operation.alone ? null : sharding.shardOf(operation.key());
        Request last = shard == null ? null : lastByShard.get(shard);
        int before = last == null ? 0 : last.weight();
        if (last != null && last.tryAdd(operation)) {
            weight += last.weight() - before;
            return;
        }
        Request request = operation.newRequest();
        requests.add(request);
        servesCallers |= operation.kind() != null;
        weight += request.weight();
        if (shard != null) {
            lastByShard.put(shard, request);
        }
    }

    /** The number of operations. */
    int size() {
        return size;
    }

    int weight() {
        return weight;
    }

    boolean isFull() {
        return Math.max(size, weight) >= HEAVIEST;
    }

    /** False for a batch of the client's own questions. */
    boolean servesCallers() {
        return servesCallers;
    }

    List<Command> commands(Set<String> loadedScripts) {
        List<Command> all = new ArrayList<>(requests.size());
        commandCounts = new int[requests.size()];
        for (int i = 0; i < requests.size(); i++) {
            Request request = requests.get(i);
            // What comes back a second time brings its script along: a proxy's shards each have their own scripts.
            Set<String> loaded = request.operations().getFirst().bounces > 0 ? new HashSet<>() : loadedScripts;
            for (Command command : request.commands(loaded)) {
                if (isAsking(request)) {
                    all.add(ASKING);
                }
                all.add(command);
                commandCounts[i]++;
            }
        }
        return all;
    }

    /** Hands out the replies, and returns the requests that met an error. Before each operation is completed, {@code progress} is told how many are left. */
    List<Rejection> complete(List<@Nullable Object> replies, IntConsumer progress) {
        AtomicInteger left = new AtomicInteger(size);
        Runnable beforeEach = () -> progress.accept(left.getAndDecrement());
        List<Rejection> rejections = new ArrayList<>(0);
        Iterator<@Nullable Object> next = replies.iterator();
        for (int i = 0; i < requests.size(); i++) {
            Request request = requests.get(i);
            List<@Nullable Object> own = new ArrayList<>(commandCounts[i]);
            while (own.size() < commandCounts[i]) {
                if (isAsking(request)) {
                    next.next();
                }
                own.add(next.next());
            }
            ServerError error = ServerError.among(own);
            if (error != null) {
                rejections.add(new Rejection(request.operations(), error, own.getFirst() instanceof ServerError));
                continue;
            }
            try {
                request.answer(own, beforeEach);
            } catch (RuntimeException e) {
                rejections.add(new Rejection(request.operations(), new ServerError("unreadable reply: " + e), false));
            }
        }
        return rejections;
    }

    /** The commands may or may not have run, so none is sent again. An {@link IOException} tells their callers so. */
    void fail(RedisFault fault) {
        CompletionException lostReply = new CompletionException(new IOException(fault.reason()));
        requests.forEach(request -> request.operations()
                .forEach(operation -> operation.completeExceptionally(operation.kind() == null ? fault : lostReply)));
    }

    private static boolean isAsking(Request request) {
        return request.operations().getFirst().asking;
    }
}
