package io.limiter.engine;

import com.fasterxml.jackson.annotation.JsonValue;
import io.limiter.Decision;
import io.limiter.InvalidCallException;
import io.limiter.PermitRequest;
import io.limiter.RateLimit;
import io.limiter.limits.ActiveLimit;
import io.limiter.limits.BlockLender;
import io.limiter.limits.StrategyInvoker;
import io.limiter.limits.Trait;
import io.limiter.limits.Usage;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What one call asks of one limit, then that limit's decision, and the means to give back what it took. */
public final class Permit implements Decision {

    static final CompletableFuture<?> DONE = CompletableFuture.completedFuture(null);

    private static final Count UNDECIDED = new Count(true, 0, 0, 0, 0);

    final ActiveLimit limit;
    final Claim claim;
    final CounterId counter;

    /** Whether the caller will report the call's end. */
    final boolean followed;

    /** Whether the permit is held until the call's outcome tells if it was a failure. See {@link FailureLedger}. */
    final boolean provisional;

    /** The step of an attempt in which it is taken. */
    int step;

    Count count = UNDECIDED;
    boolean inOutage;

    /** Whether it lacks room only because other calls are still running. */
    boolean awaitsOthers;

    /** Whether the call's result is a failure in this limit's eyes. */
    boolean failed;

    /** The refusal cache's count of changes when the strategy was asked. */
    long changesSeen;

    /** What this instance knows of the key, if an outage would need it. */
    @Nullable
    KeyHistory history;

    /** Whether it is charged even where there is no room. See {@link Surcharge}. */
    boolean overdraws;

    /** Whether it asks for a block of a {@link Stock}, rather than for a call. */
    boolean isBlock;

    /** How long the queues may hold it in this round. See {@link PatientCalls}. */
    int roundMillis;

    private final PermitRequest request;
    private @Nullable Grant grant;

    /** How much of the claim's cost the grant still holds. */
    private long held;

    private boolean settled;

    /** Permits that were taken, or may yet be. */
    @FunctionalInterface
    interface Grant {

        /** Gives back all but the first {@code kept} of the permits that are still {@code held}. */
        CompletableFuture<?> giveBack(long held, long kept);

        /** Hears that provisional permits stay charged. */
        default CompletableFuture<?> confirm(long held) {
            return DONE;
        }
    }

    Permit(PermitRequest request, ActiveLimit limit, Claim claim, boolean followed) {
        this.request = request;
        this.limit = limit;
        this.claim = claim;
        this.counter = CounterId.of(claim);
        this.followed = followed;
        this.held = claim.cost();
        this.provisional = followed && limit.tellsFailuresFromRunningCalls();
        if (!limit.isActive()) {
            count = untouched();
        }
    }

    /** The request that this answers. */
    public PermitRequest request() {
        return request;
    }

    /** What Jackson writes for a decision. */
    @JsonValue
    public Map<String, Object> toJson() {
        return Usage.of(this);
    }

    /** The same request, for another attempt. An override may have changed its max since. */
    Permit again() {
        Permit next = new Permit(request, limit, limit.claim(request, claim.key()), followed);
        next.roundMillis = roundMillis;
        next.step = step;
        return next;
    }

    StrategyInvoker strategy() {
        return limit.strategy();
    }

    /** Whether the limit could never grant this, however long the caller waited. */
    boolean isHopeless() {
        return claim.max() == 0 || claim.cost() > claim.capacity();
    }

    /** Whether instances may hold blocks of its counter. */
    boolean mayPrefetch() {
        return limit.prefetches()
                && claim.capacity() >= BlockLender.LEAST_ROOM
                && claim.cost() > 0
                && !provisional
                && !inOutage
                && strategy().lends();
    }

    /** How long an override still bans the key. 0 if none does. */
    long banMillis() {
        return claim.max() == 0 ? limit.banMillis(request, claim.key()) : 0;
    }

    /** Whether the caller's own wait applies, because the limit sets none. */
    boolean isPatient() {
        return !request.maxWait().isZero() && !limit.setsMaxWait();
    }

    /** A claim on the same counter that any strategy can answer, and that takes nothing. */
    Claim reading() {
        return new Claim(claim.limit(), claim.key(), Math.max(1, claim.max()), 0);
    }

    /** The count of a limit that is not being counted. */
    Count untouched() {
        return new Count(true, claim.capacity(), 0, 0, 0);
    }

    /** Decides from the answer to {@link #reading}. */
    Permit decideFrom(Count read) {
        long ban = banMillis();
        if (ban > 0) {
            count = new Count(false, 0, ban, ban, 0);
        } else if (isHopeless()) {
            Count shown = claim.max() == 0 ? untouched() : read;
            count = new Count(false, shown.remaining(), NEVER.toMillis(), shown.resetMillis(), 0);
        } else {
            long wait = read.remaining() == 0 ? read.retryMillis() : read.resetMillis();
            count = new Count(claim.cost() <= read.remaining(), read.remaining(), wait, read.resetMillis(), 0);
        }
        return this;
    }

    /** How long this may wait: for other calls to end, or else for its permits to return. */
    long patienceMillis(boolean forOthers) {
        return isPatient()
                ? roundMillis
                : (forOthers && provisional
                                ? limit.outcomeWait()
                                : claim.limit().maxWait())
                        .toMillis();
    }

    long retryMillis() {
        return allowed() ? 0 : count.retryMillis();
    }

    void hold(Grant taken) {
        grant = taken;
    }

    /** Gives back a grant that no caller has seen, so that the permit can be asked for again. */
    void undo() {
        if (grant != null) {
            history = null; // It was no call, so it must not cost this instance its share in an outage.
            grant.giveBack(held, 0);
            grant = null;
        }
    }

    /** Does nothing the second time. */
    CompletableFuture<?> giveBack() {
        Grant taken;
        synchronized (this) {
            taken = grant;
            grant = null;
            settled = true;
        }
        return taken == null ? DONE : taken.giveBack(held, 0);
    }

    /** Throws {@link InvalidCallException} unless this can be the real cost. */
    void checkSettles(long actual) {
        if (!strategy().has(Trait.SETTLES)) {
            throw new InvalidCallException(
                    limit().name(), "strategy '" + limit().strategy() + "' cannot settle an actual cost");
        }
        if (actual < 0 || actual > RateLimit.MOST_PERMITS) {
            throw new InvalidCallException(
                    limit().name(), "the actual cost is " + actual + "; it must be from 0 to 10^15");
        }
    }

    /** Replaces the claim's cost by the real one. Does nothing the second time, or once the permits are given back. */
    synchronized CompletableFuture<?> settle(long actual, Counters counters) {
        if (settled || !count.allowed() || !limit.isActive()) {
            return DONE;
        }
        settled = true;
        if (actual > held) {
            Surcharge surcharge = new Surcharge(counters, this, actual - held, grant);
            grant = surcharge;
            return surcharge.charged();
        }
        if (actual == 0) {
            return giveBack();
        }
        held = actual;
        return grant == null || actual == claim.cost() ? DONE : grant.giveBack(claim.cost(), actual);
    }

    synchronized CompletableFuture<?> keep() {
        settled |= provisional;
        return provisional && grant != null ? grant.confirm(held) : DONE;
    }

    @Override
    public boolean allowed() {
        return count.allowed() || limit().shadow();
    }

    @Override
    public long remaining() {
        return count.remaining();
    }

    @Override
    public Duration retryAfter() {
        return Duration.ofMillis(retryMillis());
    }

    @Override
    public Duration resetAfter() {
        return Duration.ofMillis(count.resetMillis());
    }

    @Override
    public RateLimit limit() {
        return claim.limit();
    }

    @Override
    public long max() {
        return claim.max();
    }

    @Override
    public String key() {
        return claim.key();
    }

    @Override
    public Outcome outcome() {
        if (inOutage) {
            return Outcome.OUTAGE;
        }
        if (count.allowed()) {
            return Outcome.ALLOWED;
        }
        return limit().shadow() ? Outcome.SHADOW : Outcome.REFUSED;
    }

    @Override
    public String toString() {
        return "Decision[limit=" + limit().name() + ", outcome=" + outcome() + ", allowed=" + allowed() + ", remaining="
                + remaining() + ", retryAfter=" + retryAfter() + "]";
    }
}
