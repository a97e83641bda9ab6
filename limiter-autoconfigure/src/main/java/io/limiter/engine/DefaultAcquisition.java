package io.limiter.engine;

import io.limiter.Acquisition;
import io.limiter.Charge;
import io.limiter.Decision;
import io.limiter.InvalidCallException;
import io.limiter.RateLimitExceededException;
import io.limiter.RateLimiterUnavailableException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The answer to one call. Every entry point reports the call's outcome here, and here alone the charges are applied. */
public final class DefaultAcquisition implements Acquisition {

    /** The text of a refusal that has none of its own. */
    public static final String REFUSED = "Too many requests. Try again later.";

    private static final Comparator<Permit> LONGEST_WAIT_FIRST =
            Comparator.comparingLong(Permit::retryMillis).reversed();

    private final Counters counters;
    private final List<Permit> permits;
    private final boolean allowed;
    private final @Nullable RateLimiterUnavailableException unavailable;
    private volatile boolean succeeded;
    private volatile boolean cancelled;
    private UnaryOperator<RuntimeException> beforeThrowing = UnaryOperator.identity();
    private boolean ended;
    private CompletableFuture<?> settling = Permit.DONE;

    private DefaultAcquisition(
            Counters counters,
            List<Permit> permits,
            boolean allowed,
            @Nullable RateLimiterUnavailableException unavailable) {
        this.counters = counters;
        this.permits = permits;
        this.allowed = allowed;
        this.unavailable = unavailable;
    }

    static DefaultAcquisition admit(Counters counters, List<Permit> permits) {
        return new DefaultAcquisition(counters, permits, true, null);
    }

    static DefaultAcquisition refuse(
            Counters counters, List<Permit> permits, @Nullable RateLimiterUnavailableException unavailable) {
        List<Permit> refusals = permits;
        if (permits.size() > 1) {
            refusals = new ArrayList<>(permits);
            refusals.removeIf(Permit::allowed);
            refusals.sort(LONGEST_WAIT_FIRST);
        }
        return new DefaultAcquisition(counters, refusals, false, unavailable);
    }

    /** {@link #decisions}, with the request that each answers. */
    public List<Permit> permits() {
        return permits;
    }

    /** Set if the call is turned away because a counter is out of reach. */
    public @Nullable RateLimiterUnavailableException unavailable() {
        return unavailable;
    }

    /** Whether the call holds permits that its end may give back. If not, it need not be closed. */
    public boolean awaitsOutcome() {
        for (int i = 0; allowed && i < permits.size(); i++) {
            if (permits.get(i).limit().charge() != Charge.ALWAYS
                    || permits.get(i).limit.isLeased()) {
                return true;
            }
        }
        return false;
    }

    /** Marks the call as a failure for the limits that pass the test, even if it {@link #succeeded} for the others. */
    public void failedFor(Predicate<Permit> test) {
        for (Permit permit : permits) {
            permit.failed = permit.failed || (permit.limit().charge() != Charge.ALWAYS && test.test(permit));
        }
    }

    /** Marks the outcome as unknown. The work may still be done, so only its leases are given back. */
    public void cancelled() {
        cancelled = true;
    }

    /** {@link #settle(String, long)} for one of its permits, without waiting. Closing waits for it. */
    public synchronized void settle(Permit permit, long actualCost) {
        if (allowed) {
            settling = CompletableFuture.allOf(settling, counters.settle(permit, actualCost));
        }
    }

    /** {@link #closeAsync()}, continuing on this executor. */
    public CompletableFuture<Void> closeAsync(Executor executor) {
        return Counters.continueOn(executor, end(false));
    }

    /** {@link #abandon}, without waiting. */
    public void abandonAsync() {
        end(true);
    }

    @Override
    public boolean allowed() {
        return allowed;
    }

    @Override
    public Duration retryAfter() {
        return allowed ? Duration.ZERO : permits.getFirst().retryAfter();
    }

    @Override
    public List<Decision> decisions() {
        return Collections.unmodifiableList(permits);
    }

    @Override
    public Acquisition orThrow() {
        if (!allowed) {
            throw beforeThrowing.apply(new RateLimitExceededException(permits.getFirst(), REFUSED));
        }
        return this;
    }

    /** Call before the acquisition is handed out. */
    void beforeThrowing(UnaryOperator<RuntimeException> hook) {
        beforeThrowing = hook;
    }

    @Override
    public void settle(String name, long actualCost) {
        if (!allowed) {
            return;
        }
        List<Permit> named = permits.stream()
                .filter(permit -> permit.request().name().equals(name)
                        || permit.limit().name().equals(name))
                .toList();
        if (named.isEmpty()) {
            throw new InvalidCallException(name, "this call asked nothing of it, so there is nothing to settle");
        }
        named.forEach(permit -> settle(permit, actualCost));
        awaitIfAllowed(settling);
    }

    @Override
    public void succeeded() {
        succeeded = true;
    }

    @Override
    public void abandon() {
        awaitIfAllowed(end(true));
    }

    @Override
    public void close() {
        awaitIfAllowed(end(false));
    }

    @Override
    public CompletableFuture<Void> closeAsync() {
        return closeAsync(counters.callbacks());
    }

    private CompletableFuture<?> end(boolean neverRan) {
        synchronized (this) {
            if (ended || !allowed) {
                return Permit.DONE;
            }
            ended = true;
        }
        CompletableFuture<?> charged =
                counters.forEach(permits, permit -> neverRan || isFree(permit) ? permit.giveBack() : permit.keep());
        return settling.isDone() ? charged : CompletableFuture.allOf(settling, charged);
    }

    private boolean isFree(Permit permit) {
        boolean success = succeeded && !permit.failed;
        return switch (permit.limit().charge()) {
            case ALWAYS -> permit.limit.isLeased();
            case ON_SUCCESS -> !cancelled && !success;
            case ON_FAILURE -> !cancelled && success;
        };
    }

    private static void awaitIfAllowed(CompletableFuture<?> refunds) {
        if (!Threads.isEventLoop()) {
            refunds.join();
        }
    }
}
