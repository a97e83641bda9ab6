package io.limiter.redis;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** One round trip to a node: the jobs that were waiting, as few commands as possible, written at once. */
final class Batch {

    /** Bounds the jobs of one trip, by weight. */
    static final int HEAVIEST = 4 * ScriptRequest.HEAVIEST;

    private static final Command ASKING = Command.of("ASKING");

    private final List<Request> calls = new ArrayList<>(2);
    private final Map<Integer, ScriptRequest> openBySlot = new HashMap<>();
    private int[] commandCounts = {};
    private int jobs;
    private int weight;

    /** Deals with a call that the node answered with an error. */
    @FunctionalInterface
    interface ErrorHandler {
        /** {@code ranNothing} if every command of the call was refused. */
        void onError(List<? extends Operation> jobs, String error, boolean ranNothing);
    }

    void add(Operation job) {
        jobs++;
        weight += job.weight();
        if (!(job instanceof ScriptOperation scripted)) {
            openBySlot.remove(job.slot());
            calls.add(new Request.Plain((CommandOperation) job));
        } else if (job.alone) {
            calls.add(new ScriptRequest().add(scripted));
        } else {
            ScriptRequest call = openBySlot.get(job.slot());
            if (call == null || !call.hasRoomFor(scripted)) {
                call = new ScriptRequest();
                calls.add(call);
                openBySlot.put(job.slot(), call);
            }
            call.add(scripted);
        }
    }

    int jobs() {
        return jobs;
    }

    /** The sum of {@link Request#unmerged}. */
    int unmerged() {
        int total = 0;
        for (Request call : calls) {
            total += call.unmerged();
        }
        return total;
    }

    /** False for a trip of housekeeping alone. */
    boolean servesClaims() {
        return jobs > 1 || calls.get(0).jobs().get(0).subject() != null;
    }

    boolean isFull() {
        return weight >= HEAVIEST;
    }

    List<Command> commands(Scripts scripts, Set<String> loaded) {
        List<Command> all = new ArrayList<>(calls.size());
        commandCounts = new int[calls.size()];
        for (int i = 0; i < calls.size(); i++) {
            for (Command command : calls.get(i).commands(scripts, loaded)) {
                if (isAsking(calls.get(i))) {
                    all.add(ASKING);
                }
                all.add(command);
                commandCounts[i]++;
            }
        }
        return all;
    }

    /** Tells {@code progress}, before each job is completed, how many are left. */
    void complete(List<@Nullable Object> replies, IntConsumer progress, ErrorHandler handler) {
        AtomicInteger left = new AtomicInteger(jobs);
        Iterator<@Nullable Object> next = replies.iterator();
        for (int i = 0; i < calls.size(); i++) {
            Request call = calls.get(i);
            List<@Nullable Object> own = new ArrayList<>(commandCounts[i]);
            String error = null;
            while (own.size() < commandCounts[i]) {
                if (isAsking(call)) {
                    next.next();
                }
                Object reply = next.next();
                own.add(reply);
                if (error == null && reply instanceof Command.ErrorReply refused && !isAboutValue(call, refused)) {
                    error = refused.message();
                }
            }
            if (error == null) {
                call.complete(own, () -> progress.accept(left.getAndDecrement()));
            } else {
                handler.onError(call.jobs(), error, own.get(0) instanceof Command.ErrorReply);
            }
        }
    }

    /** The commands may or may not have run, so none is sent again. */
    void lose(RedisFault fault) {
        calls.forEach(call -> call.jobs().forEach(job -> job.abandon(fault)));
    }

    private static boolean isAsking(Request call) {
        return call.jobs().get(0).asking;
    }

    // A plain strategy repairs a key that holds something else.
    private static boolean isAboutValue(Request call, Command.ErrorReply error) {
        String message = error.message();
        return call instanceof Request.Plain
                && (message.startsWith("WRONGTYPE")
                        || message.contains("not an integer")
                        || message.contains("would overflow"));
    }
}
