package io.limiter.engine;

import io.limiter.OnOutage;
import io.limiter.RateLimiterUnavailableException;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One try at all of a call's limits, under one deadline. Limits that a strategy can take together make one step. Steps
 * run in turn, and a refusal gives back what earlier ones took.
 */
final class Attempt {

    private final Counters counters;
    private final List<List<Ask>> steps;
    private final List<Permit> rulings;
    private final long startedAt;
    private final long due;
    private final CompletableFuture<DefaultAcquisition> verdict = new CompletableFuture<>();
    private boolean refused;
    private @Nullable RateLimiterUnavailableException unavailable;

    private Attempt(Counters counters, List<Ask> asks, long now) {
        this.counters = counters;
        this.steps = asks.size() == 1 ? List.of(asks) : inSteps(asks);
        this.rulings = new ArrayList<>(asks.size());
        this.startedAt = now;
        this.due = counters.deadlines().next();
        for (Ask ask : asks) {
            refused |= ask.isHopeless() && !ask.limit().shadow();
        }
    }

    static CompletableFuture<DefaultAcquisition> start(Counters counters, List<Ask> asks) {
        long now = System.nanoTime();
        for (Ask ask : asks) {
            Count remembered = counters.refusals().fresh(ask, now);
            if (remembered != null) {
                return CompletableFuture.completedFuture(fromMemory(counters, asks, Permit.of(ask, remembered), now));
            }
        }
        Attempt attempt = new Attempt(counters, asks, now);
        attempt.run(0);
        return attempt.verdict;
    }

    // The other limits may call for a longer wait.
    private static DefaultAcquisition fromMemory(Counters counters, List<Ask> asks, Permit refusal, long now) {
        List<Permit> refusals = new ArrayList<>(asks.size());
        refusals.add(refusal);
        for (Ask ask : asks) {
            if (!ask.equals(refusal.ask())) {
                Count known = ask.isHopeless()
                        ? Permit.hopeless(Permit.untouched(ask))
                        : counters.refusals().lastKnown(ask, now);
                if (known != null) {
                    refusals.add(Permit.of(ask, known));
                }
            }
        }
        return DefaultAcquisition.refuse(refusals, null);
    }

    // What cannot be given back goes last, and of that the shortest window first: it is the likeliest to refuse.
    private static List<List<Ask>> inSteps(List<Ask> asks) {
        List<Ask> ordered = new ArrayList<>(asks);
        ordered.sort(Comparator.comparing(ask -> ask.rule().route().isAtomic()
                ? Duration.ZERO
                : ask.limit().window().length()));
        List<List<Ask>> steps = new ArrayList<>(2);
        for (Ask ask : ordered) {
            stepFor(ask, steps).add(ask);
        }
        return steps;
    }

    private static List<Ask> stepFor(Ask ask, List<List<Ask>> steps) {
        for (List<Ask> step : steps) {
            Ask other = step.get(0);
            if (ask.rule().route().combines(ask.claim(), other.rule().route(), other.claim())) {
                return step;
            }
        }
        List<Ask> step = new ArrayList<>(2);
        steps.add(step);
        return step;
    }

    private void run(int index) {
        if (index == steps.size()) {
            finish();
            return;
        }
        List<Ask> step = steps.get(index);
        // Once the call is refused, the other limits are only read: one of them may call for a longer wait.
        boolean onlyRead = refused;
        List<Claim> claims = new ArrayList<>(step.size());
        long[] changes = new long[step.size()];
        for (Ask ask : step) {
            changes[claims.size()] = counters.refusals().changes(ask);
            claims.add(onlyRead || ask.isHopeless() ? Counters.reading(ask.claim()) : ask.claim());
        }
        StrategyInvoker route = step.get(0).rule().route();
        CompletableFuture<List<Count>> answer = route.acquire(claims);
        counters.deadlines().guard(answer, due).whenComplete((counts, failure) -> {
            try {
                route.observe(failure);
                boolean shed = failure != null && route.giveUp(claims.get(0), answer, failure);
                for (int i = 0; i < step.size(); i++) {
                    if (failure != null) {
                        decideWithout(step, i, answer, failure, shed, onlyRead);
                    } else if (onlyRead || step.get(i).isHopeless()) {
                        add(Counters.readOnly(step.get(i), counts.get(i)));
                    } else {
                        counters.refusals().learn(step.get(i), counts.get(i), startedAt, changes[i]);
                        add(new Permit(step.get(i), counts.get(i), false, grant(step, i, counts)));
                    }
                }
                run(index + 1);
            } catch (RuntimeException | Error e) {
                verdict.completeExceptionally(e);
            }
        });
    }

    private void decideWithout(
            List<Ask> step,
            int index,
            CompletableFuture<List<Count>> answer,
            Throwable failure,
            boolean shed,
            boolean onlyRead) {
        Ask ask = step.get(index);
        if (onlyRead && !ask.isHopeless()) {
            return;
        }
        OnOutage policy = counters.outage().choose(ask, shed);
        Permit ruling = counters.outage().decide(ask, policy, () -> {
            answer.thenApply(counts -> grant(step, index, counts)).thenAccept(late -> {
                if (late != null) {
                    late.giveBack();
                }
            });
            return CompletableFuture.completedFuture(null);
        });
        if (policy == OnOutage.DENY && !ruling.allowed() && !ask.isHopeless()) {
            unavailable = Counters.unavailable(ask, failure);
        }
        add(ruling);
    }

    /** What one ask of a step took, if anything that can be given back. */
    private Permit.@Nullable Grant grant(List<Ask> step, int index, List<Count> counts) {
        Ask ask = step.get(index);
        if (!ask.rule().route().isAtomic() || ask.claim().cost() == 0 || ask.isHopeless()) {
            return null;
        }
        for (int i = 0; i < step.size(); i++) {
            if (!counts.get(i).allowed() && (i == index || !step.get(i).limit().shadow())) {
                return null;
            }
        }
        long stamp = counts.get(index).stamp();
        return () -> counters.refund(ask, stamp);
    }

    private void add(Permit ruling) {
        rulings.add(ruling);
        refused |= !ruling.allowed();
    }

    private void finish() {
        if (refused) {
            counters.giveBack(rulings, due)
                    .thenRun(() -> verdict.complete(DefaultAcquisition.refuse(rulings, unavailable)));
        } else {
            verdict.complete(DefaultAcquisition.admit(rulings));
        }
    }
}
