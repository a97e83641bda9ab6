package io.limiter.engine;

import io.limiter.Decision;
import io.limiter.RateLimit;
import io.limiter.spi.Count;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** One limit's decision, with the means to give back what it took. */
public final class Permit implements Decision {

    private static final CompletableFuture<?> NOTHING_TO_GIVE = CompletableFuture.completedFuture(null);

    private final Ask ask;
    private final Count count;
    private final boolean inOutage;
    private final AtomicReference<@Nullable Grant> grant;

    /** Permits that were taken, or may yet be. */
    @FunctionalInterface
    interface Grant {
        CompletableFuture<?> giveBack();
    }

    Permit(Ask ask, Count count, boolean inOutage, @Nullable Grant grant) {
        this.ask = ask;
        this.count = count;
        this.inOutage = inOutage;
        this.grant = new AtomicReference<>(grant);
    }

    /** A decision that took nothing. */
    static Permit of(Ask ask, Count count) {
        return new Permit(ask, count, false, null);
    }

    /** The count of a limit that is not being counted. */
    static Count untouched(Ask ask) {
        return new Count(true, ask.claim().capacity(), 0, 0, 0);
    }

    /** The count for a hopeless ask, given what the counter holds. */
    static Count hopeless(Count held) {
        return new Count(false, held.remaining(), NEVER.toMillis(), held.resetMillis(), 0);
    }

    public Ask ask() {
        return ask;
    }

    long retryMillis() {
        return allowed() ? 0 : count.retryMillis();
    }

    /** Does nothing the second time. */
    CompletableFuture<?> giveBack() {
        Grant taken = grant.getAndSet(null);
        return taken == null ? NOTHING_TO_GIVE : taken.giveBack();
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
        return ask.limit();
    }

    @Override
    public long max() {
        return ask.claim().max();
    }

    @Override
    public String key() {
        return ask.claim().key();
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
