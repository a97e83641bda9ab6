package io.limiter.redis;

import static java.util.Objects.requireNonNull;

import io.limiter.RateLimit;
import io.limiter.Window;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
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
    private static final int STEP_BYTES = 1 + 3 * Short.BYTES + 2 * Double.BYTES;

    private final List<ScriptJob> jobs = new ArrayList<>();
    private final List<Claim> limits = new ArrayList<>(2);
    private int weight;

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
        ByteBuffer steps = ByteBuffer.allocate(weight * STEP_BYTES);
        for (ScriptJob job : jobs) {
            Long stamp = job.refundStamp();
            steps.put((byte) (stamp == null ? job.claims().size() : 0));
            for (int i = 0; i < job.claims().size(); i++) {
                Claim claim = job.claims().get(i);
                String key = job.keys().get(i);
                boolean penalises = stamp == null && !claim.limit().penalty().isZero();
                steps.putShort(limitNumber(claim))
                        .putShort(keyNumber(keys, key))
                        .putShort(penalises ? keyNumber(keys, KeyFormat.penalty(key)) : 0)
                        .putDouble((double) claim.cost());
            }
            if (stamp != null) {
                steps.putDouble(stamp.doubleValue());
            }
        }
        ByteBuffer request = ByteBuffer.allocate(Short.BYTES + limits.size() * LIMIT_BYTES + steps.position());
        request.putShort((short) limits.size());
        int mix = 0;
        for (Claim claim : limits) {
            putLimit(request, claim);
            mix |= Scripts.mixOf(claim.limit());
        }
        request.put(steps.flip());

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
        for (ScriptJob job : jobs) {
            beforeEach.run();
            Count[] counts = new Count[job.refundStamp() == null ? job.claims().size() : 0];
            for (int i = 0; i < counts.length; i++) {
                counts[i] = new Count(reply.get() == 1, whole(reply), whole(reply), whole(reply), whole(reply));
            }
            job.result().complete(List.of(counts));
        }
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
