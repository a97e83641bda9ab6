package io.limiter.redis;

import io.limiter.RateLimit;
import io.limiter.Window;
import io.limiter.redis.ScriptOperation.Action;
import io.limiter.redis.client.Command;
import io.limiter.spi.Claim;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Writes the keys and the argument of one call of the script, in the form that {@code batch.lua} describes. */
final class ScriptArguments {

    private static final int CALENDAR_ENDS = 3;
    private static final int LIMIT_BYTES = 3 + (5 + CALENDAR_ENDS) * Double.BYTES;
    private static final int STEP_BYTES = 2 + 4 * Short.BYTES + 2 * Double.BYTES;

    private final Map<String, Integer> keys;
    private final List<Claim> limits = new ArrayList<>(2);
    private final List<Step> steps = new ArrayList<>();
    private int mix;

    private static final class Step {

        private final Action action;
        private final boolean stacked;
        private final int limit;
        private final int firstKey;
        private final int sideKey;
        private final long cost;
        private final long number;
        private int lastKey;

        Step(Action action, boolean stacked, int limit, int key, int sideKey, long cost, long number) {
            this.action = action;
            this.stacked = stacked;
            this.limit = limit;
            this.firstKey = key;
            this.lastKey = key;
            this.sideKey = sideKey;
            this.cost = cost;
            this.number = number;
        }

        /** Whether the next step is this one again, for the next key. */
        boolean extendsTo(Step next) {
            return next.firstKey == lastKey + 1
                    && action == Action.TAKE
                    && next.action == Action.TAKE
                    && !stacked
                    && sideKey + next.sideKey == 0
                    && limit == next.limit
                    && cost == next.cost
                    && number == next.number;
        }
    }

    ScriptArguments(int expectedKeys) {
        keys = new LinkedHashMap<>(2 * expectedKeys);
    }

    /** {@code loaded} holds the hashes of the scripts that the node is known to have, and is added to. */
    Command command(Scripts scripts, Set<String> loaded) {
        ByteBuffer request = ByteBuffer.allocate(Short.BYTES + limits.size() * LIMIT_BYTES + steps.size() * STEP_BYTES);
        request.putShort((short) limits.size());
        for (Claim claim : limits) {
            putLimit(request, claim);
            mix |= Scripts.mixOf(claim.limit().strategy());
        }
        for (Step step : steps) {
            putStep(request, step);
        }
        Scripts.Script script = scripts.forMix(mix);
        boolean known = loaded.contains(script.sha()) || !loaded.add(script.sha());
        List<byte[]> arguments = new ArrayList<>(keys.size() + 3);
        arguments.add(Command.bytes(known ? script.sha() : script.text()));
        arguments.add(Command.bytes(keys.size()));
        keys.keySet().forEach(key -> arguments.add(Command.bytes(key)));
        arguments.add(Arrays.copyOf(request.array(), request.position()));
        return new Command(known ? "EVALSHA" : "EVAL", arguments);
    }

    /** Adds a step. A {@code stacked} one belongs to the same call as the one before. */
    void add(Action action, boolean stacked, Claim claim, String key, long number) {
        int counter = keyNumber(key);
        boolean mayBlock = claim.limit().outbound() || !claim.limit().penalty().isZero();
        int side = 0;
        if (action.usesLedger()) {
            side = keyNumber(KeyFormat.ledger(key));
            mix |= Scripts.BLOCKS;
        } else if (mayBlock && action != Action.REFUND && action != Action.RENEW) {
            side = keyNumber(KeyFormat.penalty(key));
        }
        Step step = new Step(action, stacked, limitNumber(claim), counter, side, claim.cost(), number);
        if (!steps.isEmpty() && steps.getLast().extendsTo(step)) {
            steps.getLast().lastKey++;
        } else {
            steps.add(step);
        }
    }

    @SuppressWarnings("ReferenceEquality") // Equal limits that are different objects merely take two entries.
    private int limitNumber(Claim claim) {
        for (int i = 0; i < limits.size(); i++) {
            if (limits.get(i).limit() == claim.limit() && limits.get(i).max() == claim.max()) {
                return i + 1;
            }
        }
        limits.add(claim);
        return limits.size();
    }

    private int keyNumber(String key) {
        Integer known = keys.putIfAbsent(key, keys.size() + 1);
        return known == null ? keys.size() : known;
    }

    private static void putStep(ByteBuffer request, Step step) {
        request.put((byte) step.action.letter)
                .put((byte) (step.stacked ? 1 : 0))
                .putShort((short) step.limit)
                .putShort((short) step.firstKey)
                .putShort((short) step.lastKey)
                .putShort((short) step.sideKey)
                .putDouble((double) step.cost)
                .putDouble((double) step.number);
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
}
