package io.limiter.redis.client;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * The operations that wait for one node. While they are few, they keep their order. Beyond that, urgent ones go first,
 * and then the owners take turns, so that one owner's flood delays only that owner.
 */
final class FairQueue {

    /** The most that wait in a backlog, apart from urgent ones. */
    static final int CAPACITY = 100_000;

    private static final int IN_ORDER_WEIGHT = 4 * Batch.HEAVIEST;

    private final Queue<Operation<?>> inOrder = new ArrayDeque<>();
    private int inOrderWeight;

    /**
     * Needs no bound of its own. What is urgent finishes or undoes an earlier operation, and while it waits no new
     * operation is sent.
     */
    private final Queue<Operation<?>> urgent = new ArrayDeque<>();

    private final Map<String, Deque<Operation<?>>> byOwner = new HashMap<>();
    private final Queue<String> turns = new ArrayDeque<>();
    private int backlog;

    /** If the queue is full, returns the operation that has to go: the newest of the owner that has the most. */
    @Nullable
    Operation<?> add(Operation<?> operation) {
        if (inOrderWeight < IN_ORDER_WEIGHT) {
            line(operation);
            return null;
        }
        if (operation.delivery() != Operation.Delivery.NORMAL) {
            urgent.add(operation);
            return null;
        }
        Deque<Operation<?>> own = byOwner.computeIfAbsent(operation.owner(), owner -> {
            turns.add(owner);
            return new ArrayDeque<>();
        });
        own.add(operation);
        if (backlog < CAPACITY) {
            backlog++;
            return null;
        }
        boolean aboveItsShare = own.size() > CAPACITY / byOwner.size();
        return (aboveItsShare ? own : Collections.max(byOwner.values(), Comparator.comparingInt(Deque::size)))
                .removeLast();
    }

    @Nullable
    Operation<?> poll() {
        Operation<?> first = inOrder.poll();
        inOrderWeight -= first == null ? 0 : first.weight();
        while (inOrderWeight < IN_ORDER_WEIGHT && hasBacklog()) {
            Operation<?> next = urgent.isEmpty() ? nextInTurn() : urgent.remove();
            if (next != null) {
                line(next);
            }
        }
        return first;
    }

    List<Operation<?>> drain() {
        List<Operation<?>> all = new ArrayList<>();
        for (Operation<?> operation = poll(); operation != null; operation = poll()) {
            all.add(operation);
        }
        return all;
    }

    int size() {
        return inOrder.size() + urgent.size() + backlog;
    }

    boolean isEmpty() {
        return inOrder.isEmpty();
    }

    /** Whether more is waiting than the next few batches can carry. */
    boolean hasBacklog() {
        return !urgent.isEmpty() || !turns.isEmpty();
    }

    private void line(Operation<?> operation) {
        inOrder.add(operation);
        inOrderWeight += operation.weight();
    }

    private @Nullable Operation<?> nextInTurn() {
        String owner = turns.remove();
        Deque<Operation<?>> own = requireNonNull(byOwner.get(owner));
        Operation<?> next = own.poll();
        backlog -= next == null ? 0 : 1;
        if (own.isEmpty()) {
            byOwner.remove(owner);
        } else {
            turns.add(owner);
        }
        return next;
    }
}
