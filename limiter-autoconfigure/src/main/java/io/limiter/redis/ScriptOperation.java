package io.limiter.redis;

import io.limiter.redis.client.Command;
import io.limiter.redis.client.Operation;
import io.limiter.redis.client.Request;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;

/** Claims that the script takes all or none of, or one claim whose counter it changes. */
final class ScriptOperation extends Operation<List<Count>> {

    private static final int LEASE_WEIGHT = 2;
    private static final int LOG_WEIGHT = 8;
    private static final int LOG_REFUND_WEIGHT = 32;

    private final List<Claim> claims;
    private final List<String> keys;
    private final Action action;
    private final long number;
    private final int weight;
    private final KeyFormat format;
    private final Scripts scripts;

    /** What the script does, with the letter by which {@code batch.lua} knows it. */
    enum Action {
        TAKE('t', Delivery.NORMAL),
        LOOK('l', Delivery.NORMAL),
        REFUND('r', Delivery.DURABLE),
        RENEW('n', Delivery.URGENT),
        PAUSE('p', Delivery.URGENT),
        LEND('b', Delivery.NORMAL),
        TAKE_BACK('e', Delivery.DURABLE),
        READ_LEDGER('h', Delivery.NORMAL);

        final char letter;
        private final Delivery delivery;

        Action(char letter, Delivery delivery) {
            this.letter = letter;
            this.delivery = delivery;
        }

        boolean isAnswered() {
            return delivery == Delivery.NORMAL;
        }

        boolean usesLedger() {
            return this == LEND || this == TAKE_BACK || this == READ_LEDGER;
        }
    }

    ScriptOperation(KeyFormat format, Scripts scripts, List<Claim> claims) {
        this(format, scripts, claims, Action.TAKE, 0);
    }

    /** {@code number} is a grant's stamp, a pause's milliseconds or a ledger's id. */
    ScriptOperation(KeyFormat format, Scripts scripts, List<Claim> claims, Action action, long number) {
        super(action.delivery);
        this.format = format;
        this.scripts = scripts;
        this.claims = claims;
        this.keys = new ArrayList<>(claims.size());
        this.action = action;
        this.number = number;
        int total = 0;
        for (Claim claim : claims) {
            keys.add(format.counter(claim));
            boolean log = claim.limit().strategy().equals("sliding-log");
            if (log) {
                total += action == Action.REFUND ? LOG_REFUND_WEIGHT : LOG_WEIGHT;
            } else {
                total += claim.limit().lease() == null ? 1 : LEASE_WEIGHT;
            }
        }
        this.weight = total;
    }

    List<Claim> claims() {
        return claims;
    }

    /** The counter of each claim. */
    List<String> keys() {
        return keys;
    }

    Action action() {
        return action;
    }

    long number() {
        return number;
    }

    /** Whether the two make the same claims, and their answers would differ only in what remains. */
    boolean mergesWith(ScriptOperation other) {
        boolean merges = claims.size() == other.claims.size() && action == Action.TAKE && other.action == Action.TAKE;
        for (int i = 0; merges && i < claims.size(); i++) {
            merges = merge(claims.get(i), other.claims.get(i));
        }
        return merges;
    }

    // In a token bucket each permit has its own time of return, and each lease has its own stamp.
    // A shadow limit may run out while its stack goes on.
    @SuppressWarnings("ReferenceEquality") // Equal limits that are different objects are merely not merged.
    private boolean merge(Claim mine, Claim theirs) {
        return mine.key().equals(theirs.key())
                && mine.limit() == theirs.limit()
                && mine.max() == theirs.max()
                && mine.cost() == theirs.cost()
                && mine.cost() > 0
                && mine.limit().lease() == null
                && (claims.size() == 1 || !mine.limit().shadow())
                && !mine.limit().strategy().equals("token-bucket");
    }

    @Override
    protected String key() {
        return keys.getFirst();
    }

    @Override
    protected String owner() {
        return claims.getFirst().limit().name();
    }

    @Override
    protected String kind() {
        return claims.getFirst().limit().strategy();
    }

    @Override
    protected int weight() {
        return weight;
    }

    @Override
    protected List<Command> probe() {
        return new ScriptOperation(format, scripts, List.of(KeyFormat.probe(claims.getFirst())))
                .newRequest()
                .commands(new HashSet<>());
    }

    @Override
    protected Request newRequest() {
        return new ScriptRequest(scripts, this);
    }
}
