package io.limiter.redis;

import static java.util.Objects.requireNonNull;

import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One call of the script, for many jobs of one slot. {@code batch.lua} describes its steps and its reply. */
final class ScriptRequest implements Request {

    /** Bounds how long one call holds Redis. */
    static final int HEAVIEST = 128;

    private static final int ANSWER_BYTES = 1 + 4 * Double.BYTES;

    private final List<ScriptOperation> jobs = new ArrayList<>();
    private final List<Run> runs = new ArrayList<>();
    private int weight;

    /** A job, and how many equal ones in a row the script takes it for. */
    private record Run(ScriptOperation job, int calls) {}

    boolean hasRoomFor(ScriptOperation job) {
        return weight + weightOf(job) <= HEAVIEST;
    }

    ScriptRequest add(ScriptOperation job) {
        jobs.add(job);
        weight += weightOf(job);
        if (lengthensRun(job)) {
            runs.set(runs.size() - 2, new Run(job, runs.get(runs.size() - 2).calls + 1));
        } else {
            runs.add(new Run(job, 1));
        }
        return this;
    }

    @Override
    public int unmerged() {
        return runs.size();
    }

    @Override
    public List<ScriptOperation> jobs() {
        return jobs;
    }

    @Override
    public List<Command> commands(Scripts scripts, Set<String> loaded) {
        ScriptArguments request = new ScriptArguments(weight);
        for (Run run : runs) {
            List<Claim> claims = run.job.claims();
            List<String> keys = run.job.keys();
            Long stamp = run.job.refundStamp();
            if (stamp != null) {
                request.refund(claims.get(0), keys.get(0), stamp);
                continue;
            }
            // All or none: the first claim is taken once the others are seen to have room, and they follow it.
            for (int i = 1; i < claims.size(); i++) {
                request.look(claims.get(i), keys.get(i), run.calls, i > 1);
            }
            for (int i = 0; i < claims.size(); i++) {
                request.take(claims.get(i), keys.get(i), run.calls, claims.size() > 1);
            }
        }
        return List.of(request.command(scripts, loaded));
    }

    @Override
    public void complete(List<@Nullable Object> replies, Runnable beforeEach) {
        ByteBuffer reply = ByteBuffer.wrap((byte[]) requireNonNull(replies.get(0)));
        Iterator<ScriptOperation> next = jobs.iterator();
        int unanswered = 0;
        for (Run run : runs) {
            Count[] counts =
                    new Count[run.job.refundStamp() == null ? run.job.claims().size() : 0];
            int looks = run.job.claims().size() - 1;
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
                next.next().result().complete(last ? List.of(counts) : before(later, run, counts));
            }
        }
    }

    private int weightOf(ScriptOperation job) {
        return lengthensRun(job) ? 1 : job.weight();
    }

    // The last of equal jobs is a run of its own. If the others did not all fit, its refusal is theirs too.
    private boolean lengthensRun(ScriptOperation job) {
        int last = runs.size() - 1;
        return last > 0
                && runs.get(last).job.mergesWith(job)
                && runs.get(last - 1).job.mergesWith(job);
    }

    /** What a merged call would have been told, with so many later ones still to take their costs. */
    private static List<Count> before(int later, Run run, Count[] last) {
        Count[] counts = new Count[last.length];
        for (int i = 0; i < counts.length; i++) {
            long remaining =
                    last[i].remaining() + later * run.job.claims().get(i).cost();
            counts[i] = new Count(true, remaining, 0, last[i].resetMillis(), last[i].stamp());
        }
        return List.of(counts);
    }

    private static long whole(ByteBuffer reply) {
        return (long) reply.getDouble();
    }
}
