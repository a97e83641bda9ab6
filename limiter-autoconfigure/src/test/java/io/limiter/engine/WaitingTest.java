package io.limiter.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Acquisition;
import io.limiter.Decision;
import io.limiter.InMemoryCounters;
import io.limiter.PermitRequest;
import io.limiter.RateLimitOverrides;
import io.limiter.RateLimiter;
import io.limiter.support.App;
import io.limiter.support.Tests;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Waiting is fair, bounded, and can end. */
class WaitingTest {

    private static final Duration HOUR = Duration.ofHours(1);

    private final App app = App.with().start();
    private final RateLimiter limiter = app.limiter();

    @AfterEach
    void stop() {
        app.close();
    }

    private static List<CompletableFuture<Decision>> calls(App on, String limit, int calls) {
        return Stream.generate(() -> on.limiter().tryAcquireAsync(limit, "k"))
                .limit(calls)
                .toList();
    }

    private static long waiting(List<CompletableFuture<Decision>> calls) {
        return calls.stream().filter(call -> !call.isDone()).count();
    }

    /** A limit of one an hour whose permit is taken, and for which one call at most can wait. */
    private String withOnePlace() {
        String limit = app.define("fixed-window", 1, HOUR, more -> more.maxWait(Duration.ofMinutes(90)));
        limiter.tryAcquire(limit, "k");
        return limit;
    }

    private CompletableFuture<Decision> theOneThatWaits(String limit) {
        List<CompletableFuture<Decision>> two = calls(app, limit, 2);
        // A remembered refusal can reach the queue before the earlier call's answer does.
        Tests.until(() -> waiting(two) < 2);
        int refused = two.get(0).isDone() ? 0 : 1;
        assertThat(two.get(refused).join().allowed()).isFalse();
        assertThat(two.get(1 - refused)).isNotDone();
        return two.get(1 - refused);
    }

    // One a second with a wait of 5 s, in hours, so that no permit returns while the test looks.
    @ParameterizedTest
    @ValueSource(strings = {"fixed-window", "sliding-log", "token-bucket"})
    void onlyThoseWhoCanBeServedInTimeWait(String strategy) {
        String limit = app.define(strategy, 1, HOUR, more -> more.maxWait(Duration.ofMinutes(301)));

        List<CompletableFuture<Decision>> calls = calls(app, limit, 260);

        assertThat(calls.get(0).join().allowed()).isTrue();
        Tests.until(() -> waiting(calls) <= 5);
        assertThat(waiting(calls)).isEqualTo(5);
        assertThat(limiter.tryAcquire(limit, "k").retryAfter()).isGreaterThan(Duration.ofMinutes(301));
    }

    @Test
    void waitersAreServedInOrderAheadOfNewAndCheaperCalls() {
        try (App memory = App.with().set("limiter.store=memory").start()) {
            String limit =
                    memory.define("token-bucket", 3, Duration.ofHours(3), more -> more.maxWait(Duration.ofDays(1)));
            memory.limiter().tryAcquire(limit, "k", 2);
            List<CompletableFuture<Decision>> calls = LongStream.of(3, 1, 1, 1)
                    .mapToObj(cost -> memory.limiter().tryAcquireAsync(limit, "k", cost, null))
                    .toList();
            assertThat(waiting(calls))
                    .as("the permit that is free is the first waiter's")
                    .isEqualTo(4);

            for (int i = 0; i < calls.size(); i++) {
                memory.bean(InMemoryCounters.class).advance(Duration.ofHours(i == 0 ? 2 : 1));
                assertThat(calls.get(i).join().allowed()).isTrue();
                assertThat(waiting(calls)).isEqualTo(calls.size() - 1 - i);
            }
        }
    }

    @Test
    void oneKeyLeavesPlacesForOthers() {
        String flooded = app.define("fixed-window", 1, HOUR, more -> more.maxWait(Duration.ofDays(100)));
        List<CompletableFuture<Decision>> flood = calls(app, flooded, 1100);
        Tests.until(() -> waiting(flood) <= 750);
        assertThat(waiting(flood)).isEqualTo(750);

        String other = withOnePlace();
        CompletableFuture<Decision> waiter = theOneThatWaits(other);
        limiter.reset(other, "k");
        assertThat(waiter.join().allowed()).isTrue();
    }

    @Test
    void aRefundWakesTheNext() {
        String limit = app.define("fixed-window", 1, HOUR, more -> more.maxWait(Duration.ofMinutes(90)));
        Decision grant = limiter.tryAcquire(limit, "k");
        CompletableFuture<Decision> waiter = theOneThatWaits(limit);
        limiter.refund(grant);
        assertThat(waiter.join().allowed()).isTrue();
    }

    @Test
    void anOverrideReachesACallThatWaits() {
        for (long max : new long[] {5, 0}) {
            String limit = withOnePlace();
            CompletableFuture<Decision> waiter = theOneThatWaits(limit);
            app.bean(RateLimitOverrides.class).set(limit, "k", max, HOUR);
            assertThat(waiter).succeedsWithin(Duration.ofSeconds(20)).matches(answer -> answer.allowed() == max > 0);
        }
    }

    @Test
    void aCallWithAHigherMaxIsNotRefusedForThoseWhoWait() {
        String limit = withOnePlace();
        theOneThatWaits(limit);
        assertThat(limiter.acquireAsync(PermitRequest.of(limit, "k").withMax(5L)))
                .succeedsWithin(Duration.ofSeconds(20))
                .matches(Acquisition::allowed);
    }

    @Test
    void aCancelledWaiterLeavesItsPlaceAndTakesNothing() {
        String limit = withOnePlace();
        theOneThatWaits(limit).cancel(false);

        theOneThatWaits(limit).cancel(false);
        limiter.reset(limit, "k");
        assertThat(limiter.tryAcquire(limit, "k").allowed()).isTrue();
    }

    @Test
    void anInterruptEndsAWaitAndStaysSet() {
        String limit = withOnePlace();
        CompletableFuture<List<Boolean>> allowedAndInterrupted = new CompletableFuture<>();
        Thread caller = new Thread(() -> allowedAndInterrupted.complete(List.of(
                limiter.tryAcquire(limit, "k").allowed(), Thread.currentThread().isInterrupted())));
        caller.start();
        Tests.until(() -> caller.getState() == Thread.State.WAITING);

        caller.interrupt();

        assertThat(allowedAndInterrupted.join()).containsExactly(false, true);
        theOneThatWaits(limit);
    }

    @Test
    void aStoppedContextRefusesItsWaitersAndARestartedOneLetsThemWaitAgain() {
        String limit = withOnePlace();
        CompletableFuture<Decision> waiter = theOneThatWaits(limit);
        app.context().stop();
        assertThat(waiter.join().allowed()).isFalse();

        app.context().start();
        Tests.until(() -> limiter.peek(limit, "k").remaining() == 0);
        theOneThatWaits(limit);
    }

    @Test
    void aStackWaitsForEachOfItsLimitsInTurn() {
        String first = withOnePlace();
        String second = withOnePlace();
        CompletableFuture<Acquisition> call =
                limiter.acquireAsync(PermitRequest.of(first, "k"), PermitRequest.of(second, "k"));

        limiter.reset(second, "k");
        limiter.reset(first, "k");

        assertThat(call.join().decisions()).extracting(Decision::remaining).containsExactly(0L, 0L);
    }
}
