package io.limiter.redis;

import static java.util.Objects.requireNonNull;

import io.limiter.redis.ScriptOperation.Action;
import io.limiter.redis.client.Command;
import io.limiter.redis.client.Operation;
import io.limiter.redis.client.Request;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One call of the script, for many operations of one shard. {@code batch.lua} describes its steps and its reply. */
final class ScriptRequest implements Request {

    /** Bounds how long one call holds Redis. It also bounds the operations, whose number must fit a byte of the reply. */
    private static final int HEAVIEST = 128;

    private static final int ANSWER_BYTES = 1 + 4 * Double.BYTES;

    private final List<ScriptOperation> operations = new ArrayList<>();
    private final List<Run> runs = new ArrayList<>();
    private final Scripts scripts;
    private int weight;

    /** An operation, and how many equal ones in a row the script takes it for. */
    private record Run(ScriptOperation operation, int calls) {}

    ScriptRequest(Scripts scripts, ScriptOperation first) {
        this.scripts = scripts;
        add(first);
    }

    @Override
    public boolean tryAdd(Operation<?> other) {
        if (other instanceof ScriptOperation operation
                && Math.max(operations.size() + 1, weight + weightOf(operation)) <= HEAVIEST) {
            add(operation);
            return true;
        }
        return false;
    }

    private void add(ScriptOperation operation) {
        operations.add(operation);
        weight += weightOf(operation);
        if (lengthensRun(operation)) {
            runs.set(runs.size() - 2, new Run(operation, runs.get(runs.size() - 2).calls + 1));
        } else {
            runs.add(new Run(operation, 1));
        }
    }

    @Override
    public int weight() {
        return weight;
    }

    @Override
    public List<ScriptOperation> operations() {
        return operations;
    }

    @Override
    public List<Command> commands(Set<String> loaded) {
        ScriptArguments arguments = new ScriptArguments(weight);
        for (Run run : runs) {
            List<Claim> claims = run.operation.claims();
            List<String> keys = run.operation.keys();
            if (run.operation.action() != Action.TAKE) {
                arguments.add(
                        run.operation.action(), false, claims.getFirst(), keys.getFirst(), run.operation.number());
                continue;
            }
            // All or none: the first claim is taken once the others are seen to have room, and they follow it.
            for (int i = 1; i < claims.size(); i++) {
                arguments.add(Action.LOOK, i > 1, claims.get(i), keys.get(i), run.calls);
            }
            for (int i = 0; i < claims.size(); i++) {
                arguments.add(Action.TAKE, claims.size() > 1, claims.get(i), keys.get(i), run.calls);
            }
        }
        return List.of(arguments.command(scripts, loaded));
    }

    @Override
    public void answer(List<@Nullable Object> replies, Runnable beforeEach) {
        ByteBuffer reply = ByteBuffer.wrap((byte[]) requireNonNull(replies.getFirst()));
        Iterator<ScriptOperation> next = operations.iterator();
        int unanswered = 0;
        for (Run run : runs) {
            Count[] counts = new Count
                    [run.operation.action().isAnswered()
                            ? run.operation.claims().size()
                            : 0];
            int looks = run.operation.claims().size() - 1;
            reply.position(reply.position() + looks * ANSWER_BYTES);
            int fitting = run.calls;
            for (int i = 0; i < counts.length; i++) {
                int fits = reply.get();
                fitting = Math.min(fitting, fits);
                counts[i] = new Count(fits > 0, whole(reply), whole(reply), whole(reply), whole(reply));
            }
            int answered = run.calls == 1 ? unanswered + 1 : fitting;
            unanswered += run.calls - answered;
            for (int later = answered - 1; later >= 0; later--) {
                beforeEach.run();
                boolean last = run.calls == 1 || later == 0;
                next.next().complete(last ? List.of(counts) : before(later, run, counts));
            }
        }
    }

    private int weightOf(ScriptOperation operation) {
        return lengthensRun(operation) ? 0 : operation.weight();
    }

    // The last of equal operations is a run of its own. If the others did not all fit, its refusal is theirs too.
    private boolean lengthensRun(ScriptOperation operation) {
        int last = runs.size() - 1;
        return last > 0
                && runs.get(last).operation.mergesWith(operation)
                && runs.get(last - 1).operation.mergesWith(operation);
    }

    /** What a merged call would have been told, with so many later ones still to take their costs. */
    private static List<Count> before(int later, Run run, Count[] last) {
        Count[] counts = new Count[last.length];
        for (int i = 0; i < counts.length; i++) {
            long remaining =
                    last[i].remaining() + later * run.operation.claims().get(i).cost();
            counts[i] = new Count(true, remaining, 0, last[i].resetMillis(), last[i].stamp());
        }
        return List.of(counts);
    }

    private static long whole(ByteBuffer reply) {
        return (long) reply.getDouble();
    }
}
