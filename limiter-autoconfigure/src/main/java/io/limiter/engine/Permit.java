package io.limiter.engine;

import io.limiter.Decision;
import io.limiter.PermitRequest;
import io.limiter.RateLimit;
import io.limiter.limits.ActiveLimit;
import io.limiter.limits.StrategyInvoker;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What one call asks of one limit, then that limit's decision, and the means to give back what it took. */
public final class Permit implements Decision {

    static final CompletableFuture<?> DONE = CompletableFuture.completedFuture(null);

    private static final Count UNDECIDED = new Count(true, 0, 0, 0, 0);

    final ActiveLimit limit;
    final Claim claim;
    final CounterId counter;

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

    private final PermitRequest request;
    private @Nullable Grant grant;

    /** Permits that were taken, or may yet be. */
    @FunctionalInterface
    interface Grant {

        CompletableFuture<?> giveBack();

        /** Hears that provisional permits stay charged. */
        default CompletableFuture<?> confirm() {
            return DONE;
        }
    }

    /** {@code followed} tells whether the caller will report the call's outcome. */
    Permit(PermitRequest request, ActiveLimit limit, Claim claim, boolean followed) {
        this.request = request;
        this.limit = limit;
        this.claim = claim;
        this.counter = CounterId.of(claim);
        this.provisional = followed && limit.tellsFailuresFromRunningCalls();
        if (!limit.isActive()) {
            count = untouched();
        }
    }

    /** The request that this answers. */
    public PermitRequest request() {
        return request;
    }

    /** The same request, for another attempt. */
    Permit again() {
        Permit next = new Permit(request, limit, claim, provisional);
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

    /** A claim on the same counter that any strategy can answer, and that takes nothing. */
    Claim reading() {
        return new Claim(claim.limit(), claim.key(), Math.max(1, claim.max()), 0);
    }

    /** The count of a limit that is not being counted. */
    Count untouched() {
        return new Count(true, claim.capacity(), 0, 0, 0);
    }

    /** Decides from the answer to {@link #reading}. */
    Permit decideFrom(Count held) {
        if (isHopeless()) {
            Count shown = claim.max() == 0 ? untouched() : held;
            count = new Count(false, shown.remaining(), NEVER.toMillis(), shown.resetMillis(), 0);
        } else {
            long wait = held.remaining() == 0 ? held.retryMillis() : held.resetMillis();
            count = new Count(claim.cost() <= held.remaining(), held.remaining(), wait, held.resetMillis(), 0);
        }
        return this;
    }

    /** How long this may wait: for other calls to end, or else for its permits to return. */
    long patienceMillis(boolean forOthers) {
        return (forOthers && provisional ? limit.outcomeWait() : claim.limit().maxWait()).toMillis();
    }

    long retryMillis() {
        return allowed() ? 0 : count.retryMillis();
    }

    void hold(Grant taken) {
        grant = taken;
    }

    /** Does nothing the second time. */
    CompletableFuture<?> giveBack() {
        Grant taken;
        synchronized (this) {
            taken = grant;
            grant = null;
        }
        return taken == null ? DONE : taken.giveBack();
    }

    CompletableFuture<?> keep() {
        Grant taken = grant;
        return provisional && taken != null ? taken.confirm() : DONE;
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
