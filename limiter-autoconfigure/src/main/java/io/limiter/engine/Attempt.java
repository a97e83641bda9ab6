package io.limiter.engine;

import io.limiter.RateLimiterUnavailableException;
import io.limiter.limits.Trait;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * One try at all of a call's limits, under one deadline. Limits that a strategy can take together make one step. Steps
 * run in turn, and a refusal gives back what earlier ones took.
 */
final class Attempt {

    private static final int NO_STEP = -1;
    private static final long LONG_AGO = 0;
    private static final long NOT_YET_REFUSED = Long.MAX_VALUE;
    private static final Comparator<Permit> REFUNDABLE_FIRST =
            Comparator.comparing(permit -> permit.strategy().has(Trait.ATOMIC)
                    ? Duration.ZERO
                    : permit.limit().window().length());

    private final Counters counters;
    private final List<Permit> permits;
    private final long startedAt;
    private final long due;
    private final long waitsUntil;
    private final CompletableFuture<DefaultAcquisition> result = new CompletableFuture<>();
    private boolean refused;
    private @Nullable RateLimiterUnavailableException unavailable;

    private Attempt(Counters counters, List<Permit> permits, long now, long waitsUntil) {
        this.counters = counters;
        this.permits = permits;
        this.startedAt = now;
        this.waitsUntil = waitsUntil;
        this.due = counters.deadlines().next();
        for (int i = 0; i < permits.size(); i++) {
            Permit permit = permits.get(i);
            refused |= permit.step != NO_STEP
                    && permit.isHopeless()
                    && !permit.limit().shadow();
        }
    }

    /**
     * Gives each permit its step. What cannot be given back goes last, and of that the shortest window first: it is the
     * likeliest to refuse. This may ask an application's strategy, so it belongs on the caller's thread.
     */
    static void plan(List<Permit> permits) {
        if (permits.size() == 1) {
            permits.getFirst().step = permits.getFirst().limit.isActive() ? 0 : NO_STEP;
            return;
        }
        List<Permit> ordered = new ArrayList<>(permits);
        ordered.sort(REFUNDABLE_FIRST);
        List<Permit> firstOfStep = new ArrayList<>(2);
        for (Permit permit : ordered) {
            permit.step = permit.limit.isActive() ? stepFor(permit, firstOfStep) : NO_STEP;
        }
    }

    /** Decides planned permits. */
    static CompletableFuture<DefaultAcquisition> start(Counters counters, List<Permit> permits) {
        return start(counters, permits, NOT_YET_REFUSED);
    }

    /** {@code waitsUntil} is when the call stops waiting for prefetched permits to come back. */
    private static CompletableFuture<DefaultAcquisition> start(
            Counters counters, List<Permit> permits, long waitsUntil) {
        long now = counters.ticker().micros();
        if (counters.refusals().refuse(permits, now)) {
            return CompletableFuture.completedFuture(DefaultAcquisition.refuse(counters, permits, null));
        }
        if (counters.prefetcher().grant(permits, now)) {
            return CompletableFuture.completedFuture(DefaultAcquisition.admit(counters, permits));
        }
        Attempt attempt = new Attempt(counters, permits, now, waitsUntil);
        attempt.run(0);
        return attempt.result;
    }

    private static int stepFor(Permit permit, List<Permit> firstOfStep) {
        for (Permit other : firstOfStep) {
            if (permit.strategy().combines(permit.claim, other.strategy(), other.claim)) {
                return other.step;
            }
        }
        firstOfStep.add(permit);
        return firstOfStep.size() - 1;
    }

    private void run(int index) {
        List<Permit> step = permitsOf(index);
        if (step.isEmpty()) {
            finish();
            return;
        }
        // What an outage let pass is charged first, or Redis would hand out those permits again.
        CompletableFuture<?> repaid = null;
        for (Permit permit : step) {
            permit.changesSeen = counters.refusals().changes(permit.counter);
            if (permit.limit.isLeased()) {
                counters.leases().restore(permit.counter);
            }
            CompletableFuture<?> debt = counters.outage().repay(permit);
            if (!debt.isDone() || debt.isCompletedExceptionally()) {
                repaid = repaid == null ? debt : CompletableFuture.allOf(repaid, debt);
            }
        }
        if (repaid == null) {
            send(step, index);
            return;
        }
        then(repaid, (_, failure) -> {
            if (failure == null) {
                send(step, index);
            } else {
                decideWithout(step, index, null, failure);
            }
        });
    }

    private List<Permit> permitsOf(int index) {
        int members = 0;
        for (int i = 0; i < permits.size(); i++) {
            members += permits.get(i).step == index ? 1 : 0;
        }
        if (members == 0 || members == permits.size()) {
            return members == 0 ? List.of() : permits;
        }
        return permits.stream().filter(permit -> permit.step == index).toList();
    }

    private void send(List<Permit> step, int index) {
        List<Claim> claims = new ArrayList<>(step.size());
        for (Permit permit : step) {
            if (isOnlyRead(permit)) {
                claims.add(permit.reading());
            } else {
                claims.add(
                        permit.provisional || permit.isPatient()
                                ? permit.limit.withoutNewPenalty(permit.claim)
                                : permit.claim);
            }
        }
        CompletableFuture<List<Count>> answer = step.getFirst().strategy().acquire(claims);
        then(answer, (counts, failure) -> {
            step.getFirst().strategy().observe(failure);
            if (failure == null) {
                decide(step, index, counts);
            } else {
                decideWithout(step, index, answer, failure);
            }
        });
    }

    // Once the call is refused, the other limits are only read: one of them may call for a longer wait.
    private boolean isOnlyRead(Permit permit) {
        return refused || permit.isHopeless();
    }

    private void decide(List<Permit> step, int index, List<Count> counts) {
        CompletableFuture<?> explained = Permit.DONE;
        for (int i = 0; i < step.size(); i++) {
            Permit permit = step.get(i);
            Count count = counts.get(i);
            if (isOnlyRead(permit)) {
                // Why such a limit lacks room is not asked, so it must not end a wait for another's running calls.
                permit.decideFrom(count).awaitsOthers =
                        (permit.provisional || Leases.isFull(permit)) && !permit.isHopeless();
                continue;
            }
            permit.count = count;
            boolean taken = isTaken(step, i, counts);
            if (permit.limit.isLeased()) {
                counters.leases().learn(permit, taken, startedAt);
                continue;
            }
            if (taken && permit.strategy().has(Trait.ATOMIC)) {
                permit.hold(counters.grant(permit, count.stamp()));
            }
            counters.outage().learn(permit, taken);
            if (permit.provisional && !count.allowed()) {
                permit.awaitsOthers = true;
                explained = CompletableFuture.allOf(explained, explain(permit));
            } else if (permit.allowed() || !permit.mayPrefetch()) {
                counters.refusals().learn(permit, startedAt);
            }
        }
        if (explained.isDone()) {
            next(step, index);
        } else {
            then(explained, (_, _) -> next(step, index));
        }
    }

    private CompletableFuture<?> explain(Permit permit) {
        return FailureLedger.explain(permit, counters.deadlines()).thenRun(() -> {
            if (!permit.awaitsOthers) {
                counters.outage().learn(permit, false);
                counters.refusals().learn(permit, startedAt);
            }
        });
    }

    private static boolean isTaken(List<Permit> step, int index, List<Count> counts) {
        for (int i = 0; i < step.size(); i++) {
            if (!counts.get(i).allowed() && (i == index || !step.get(i).limit().shadow())) {
                return false;
            }
        }
        return step.get(index).claim.cost() > 0 && !step.get(index).isHopeless();
    }

    /** {@code answer} is null if the claims were never handed to the strategy. */
    private void decideWithout(
            List<Permit> step, int index, @Nullable CompletableFuture<List<Count>> answer, Throwable failure) {
        Permit first = step.getFirst();
        CompletableFuture<Boolean> overload = counters.outage().isOverload(first, failure);
        boolean unsent = answer == null || Deadlines.withdraw(first.strategy(), answer, failure);
        overload.thenAccept(shed -> {
                    for (int i = 0; i < step.size(); i++) {
                        Permit permit = step.get(i);
                        if (refused && !permit.isHopeless()) {
                            continue;
                        }
                        LateGrant late = answer == null || unsent ? null : lateGrant(step, i, answer);
                        if (!counters.outage().decide(permit, shed, late)) {
                            unavailable = Counters.unavailable(permit, failure);
                        }
                    }
                    next(step, index);
                })
                .exceptionally(this::fail);
    }

    private LateGrant lateGrant(List<Permit> step, int index, CompletableFuture<List<Count>> answer) {
        return new LateGrant(
                counters,
                step.get(index),
                answer.thenApply(counts -> Optional.of(counts.get(index)).filter(_ -> isTaken(step, index, counts))));
    }

    private void next(List<Permit> step, int index) {
        for (int i = 0; i < step.size(); i++) {
            refused |= !step.get(i).allowed();
        }
        run(index + 1);
    }

    private void finish() {
        if (refused) {
            counters.forEach(permits, Permit::giveBack, due)
                    .thenRun(this::refuse)
                    .exceptionally(this::fail);
        } else {
            counters.prefetcher().admitted(counters, permits, startedAt);
            result.complete(DefaultAcquisition.admit(counters, permits));
        }
    }

    /**
     * Refuses the call. If a limit lacks only prefetched blocks that come back in time, the call is tried again first,
     * even if another limit refuses it too: that one may let it wait, or name a shorter wait.
     */
    private void refuse() {
        DefaultAcquisition refusal = DefaultAcquisition.refuse(counters, permits, unavailable);
        long now = counters.ticker().micros();
        List<Permit> doubtful = BlockReturns.doubtful(refusal.permits());
        if (now >= waitsUntil || doubtful.isEmpty()) {
            // Unconfirmed, such a refusal is not repeated. It may still lengthen the wait of one that is.
            refusal.permits().stream()
                    .filter(Permit::mayPrefetch)
                    .forEach(permit -> counters.refusals().learn(permit, LONG_AGO));
            result.complete(refusal);
            return;
        }
        long until = Math.min(waitsUntil, now + BlockReturns.LONGEST_WAIT_MICROS);
        counters.returns()
                .stillLacking(doubtful, until)
                .thenCompose(lacking -> {
                    lacking.forEach(permit -> counters.refusals().learn(permit, startedAt));
                    return lacking.size() < doubtful.size()
                            ? start(
                                    counters,
                                    permits.stream().map(Permit::again).toList(),
                                    until)
                            : CompletableFuture.completedFuture(refusal);
                })
                .thenAccept(result::complete)
                .exceptionally(this::fail);
    }

    /** Goes on when the work is done, has failed, or has run out of time. */
    private <T> void then(CompletableFuture<T> work, BiConsumer<T, @Nullable Throwable> action) {
        counters.deadlines().guard(work, due).whenComplete((value, failure) -> {
            try {
                action.accept(value, failure);
            } catch (RuntimeException | Error e) {
                fail(e);
            }
        });
    }

    private @Nullable Void fail(Throwable failure) {
        permits.forEach(Permit::giveBack);
        result.completeExceptionally(failure);
        return null;
    }
}
