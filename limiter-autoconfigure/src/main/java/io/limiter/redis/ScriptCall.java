package io.limiter.redis;

import static java.util.Objects.requireNonNull;

import io.limiter.RateLimit;
import io.limiter.Window;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One run of the script, for many jobs of one slot. {@code batch.lua} describes the request and the reply. */
final class ScriptCall implements Call {

    /** Bounds how long one run holds Redis. */
    static final int HEAVIEST = 128;

    private static final int CALENDAR_ENDS = 3;
    private static final int LIMIT_BYTES = 3 + (5 + CALENDAR_ENDS) * Double.BYTES;
    private static final int STEP_BYTES = 2 + 3 * Short.BYTES + 2 * Double.BYTES;

    private final List<ScriptJob> jobs = new ArrayList<>();
    private final List<Claim> limits = new ArrayList<>(2);
    private final List<Step> steps = new ArrayList<>();
    private int weight;

    /** A job, and how many equal ones in a row the script takes it for. */
    private record Step(ScriptJob job, int calls) {}

    boolean hasRoomFor(ScriptJob job) {
        return weight + job.weight() <= HEAVIEST;
    }

    ScriptCall add(ScriptJob job) {
        jobs.add(job);
        weight += job.weight();
        return this;
    }

    @Override
    public List<ScriptJob> jobs() {
        return jobs;
    }

    @Override
    public List<Command> commands(Scripts scripts, Set<String> loaded) {
        Map<String, Integer> keys = new LinkedHashMap<>(2 * weight);
        ByteBuffer body = ByteBuffer.allocate(weight * STEP_BYTES);
        merge();
        for (Step step : steps) {
            ScriptJob job = step.job;
            Long stamp = job.refundStamp();
            body.put((byte) (stamp == null ? job.claims().size() : 0));
            for (int i = 0; i < job.claims().size(); i++) {
                Claim claim = job.claims().get(i);
                String key = job.keys().get(i);
                boolean penalises = stamp == null && !claim.limit().penalty().isZero();
                body.putShort(limitNumber(claim))
                        .putShort(keyNumber(keys, key))
                        .putShort(penalises ? keyNumber(keys, KeyFormat.penalty(key)) : 0)
                        .putDouble((double) claim.cost())
                        .put((byte) step.calls);
            }
            if (stamp != null) {
                body.putDouble(stamp.doubleValue());
            }
        }
        ByteBuffer request = ByteBuffer.allocate(Short.BYTES + limits.size() * LIMIT_BYTES + body.position());
        request.putShort((short) limits.size());
        int mix = 0;
        for (Claim claim : limits) {
            putLimit(request, claim);
            mix |= Scripts.mixOf(claim.limit());
        }
        request.put(body.flip());

        Scripts.Script script = scripts.forMix(mix);
        boolean known = loaded.contains(script.sha()) || !loaded.add(script.sha());
        List<byte[]> arguments = new ArrayList<>(keys.size() + 3);
        arguments.add(Command.bytes(known ? script.sha() : script.text()));
        arguments.add(Command.bytes(keys.size()));
        keys.keySet().forEach(key -> arguments.add(Command.bytes(key)));
        arguments.add(Arrays.copyOf(request.array(), request.position()));
        return List.of(new Command(known ? "EVALSHA" : "EVAL", arguments));
    }

    @Override
    public void complete(List<@Nullable Object> replies, Runnable beforeEach) {
        ByteBuffer reply = ByteBuffer.wrap((byte[]) requireNonNull(replies.get(0)));
        Iterator<ScriptJob> next = jobs.iterator();
        int unanswered = 0;
        for (Step step : steps) {
            Count[] counts =
                    new Count[step.job.refundStamp() == null ? step.job.claims().size() : 0];
            int fitting = 0;
            for (int i = 0; i < counts.length; i++) {
                fitting = reply.get();
                counts[i] = new Count(fitting > 0, whole(reply), whole(reply), whole(reply), whole(reply));
            }
            int answered = step.calls == 1 ? unanswered + 1 : fitting;
            unanswered += step.calls - answered;
            for (int later = answered - 1; later >= 0; later--) {
                beforeEach.run();
                next.next()
                        .result()
                        .complete(
                                step.calls == 1 || later == 0
                                        ? List.of(counts)
                                        : List.of(before(later, step, counts[0])));
            }
        }
    }

    // The last job of a run is a step of its own. If the others did not all fit, its refusal is theirs too.
    private void merge() {
        for (int first = 0, last = 0; first < jobs.size(); first = ++last) {
            while (last + 1 < jobs.size() && jobs.get(first).mergesWith(jobs.get(last + 1))) {
                last++;
            }
            if (last > first) {
                steps.add(new Step(jobs.get(first), last - first));
            }
            steps.add(new Step(jobs.get(last), 1));
        }
    }

    /** What a merged call would have been told, with so many later ones still to take their cost. */
    private static Count before(int later, Step step, Count last) {
        long remaining = last.remaining() + later * step.job.claims().get(0).cost();
        return new Count(true, remaining, 0, last.resetMillis(), last.stamp());
    }

    @SuppressWarnings("ReferenceEquality") // Equal limits that are different objects merely take two entries.
    private short limitNumber(Claim claim) {
        for (int i = 0; i < limits.size(); i++) {
            if (limits.get(i).limit() == claim.limit() && limits.get(i).max() == claim.max()) {
                return (short) (i + 1);
            }
        }
        limits.add(claim);
        return (short) limits.size();
    }

    private static short keyNumber(Map<String, Integer> keys, String key) {
        Integer known = keys.putIfAbsent(key, keys.size() + 1);
        return (short) (known == null ? keys.size() : known);
    }

    private static void putLimit(ByteBuffer request, Claim claim) {
        RateLimit limit = claim.limit();
        Window window = limit.window();
        request.put((byte) KeyFormat.letter(limit))
                .put((byte) (limit.shadow() ? 1 : 0))
                .putDouble((double) claim.max())
                .putDouble((double) claim.capacity())
                .putDouble((double) window.length().toMillis())
                .putDouble((double) limit.penalty().toMillis())
                .putDouble((double) limit.maxWait().toMillis());
        if (window instanceof Window.Timed) {
            request.put((byte) 0);
            return;
        }
        // Lua knows no time zones. It gets the ends around now, and Redis's clock picks one.
        request.put((byte) CALENDAR_ENDS);
        long end = System.currentTimeMillis() - window.length().toMillis() / 2;
        for (int i = 0; i < CALENDAR_ENDS; i++) {
            end = window.endMillis(end);
            request.putDouble((double) end);
        }
    }

    private static long whole(ByteBuffer reply) {
        return (long) reply.getDouble();
    }
}
