package io.limiter.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.OnOutage;
import io.limiter.PermitRequest;
import io.limiter.RateLimit;
import io.limiter.limits.ActiveLimit;
import io.limiter.limits.LimitRegistry;
import io.limiter.limits.Strategies;
import io.limiter.memory.MemoryStore;
import io.limiter.support.AtomicStrategies;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/**
 * The arithmetic of shares, for many instances and on a clock that the test sets. The algorithms in memory stand for
 * the shared counter. {@code OutageCountTest} shows the same through Redis.
 */
class ShareTest {

    private static final long MINUTE = 60_000_000;

    private final Threads threads = new Threads();
    private final AtomicLong now = new AtomicLong(30_000_000 * MINUTE);
    private final Deadlines deadlines = new Deadlines(Duration.ofMinutes(1), threads.timer());
    private final List<OutagePolicy> instances = new ArrayList<>();
    private ActiveLimit limit;
    private Long ownMax;

    @AfterEach
    void stop() {
        threads.close();
    }

    // With no timer, nothing is repaid behind the test's back.
    private void start(String strategy, int count, long max) {
        start(strategy, count, max, UnaryOperator.identity());
    }

    private void start(String strategy, int count, long max, UnaryOperator<RateLimit.Builder> more) {
        threads.close();
        LimitRegistry limits = new LimitRegistry(
                new Strategies(Map.of(strategy, new MemoryStore(now::get)), Map.of(), threads::newStrategyPool), true);
        limits.define(more.apply(RateLimit.builder("l"))
                .strategy(strategy)
                .max(max)
                .window(Duration.ofMinutes(1))
                .build());
        limit = limits.get("l");
        instances.clear();
        for (int i = 0; i < count; i++) {
            instances.add(new OutagePolicy(OnOutage.LOCAL, () -> count, now::get, deadlines, threads.timer(), _ -> {}));
        }
    }

    private Permit permit() {
        return permit(1);
    }

    private Permit permit(long cost) {
        PermitRequest request = PermitRequest.of("l", "k").withCost(cost).withMax(ownMax);
        return new Permit(request, limit, limit.claim(request), false);
    }

    private int shared(int instance, int calls) {
        int passed = 0;
        for (int i = 0; i < calls; i++) {
            Permit permit = permit();
            instances.get(instance).repay(permit);
            permit.count = limit.strategy().acquire(permit.claim).join();
            instances.get(instance).learn(permit, permit.allowed());
            passed += permit.allowed() ? 1 : 0;
        }
        return passed;
    }

    /** Takes permits and gives some of them back, as a prefetched block or an estimate does. */
    private void takeAndReturn(int instance, long taken, long returned) {
        Permit permit = permit(taken);
        permit.count = limit.strategy().acquire(permit.claim).join();
        instances.get(instance).learn(permit, true);
        permit.history.refund(
                permit,
                returned,
                returned == taken,
                now.get(),
                () -> limit.strategy().refund(permit.claim.withCost(returned), permit.count.stamp()));
    }

    private boolean alone(int instance) {
        Permit permit = permit();
        instances.get(instance).decide(permit, false, null);
        return permit.allowed();
    }

    private int floodAll() {
        int passed = 0;
        for (int instance = 0; instance < instances.size(); instance++) {
            while (alone(instance)) {
                passed++;
            }
        }
        return passed;
    }

    @AtomicStrategies
    void anEvenlySpreadKeyPassesItsMaxPlusACallForEachInstance(String strategy) {
        for (int count : List.of(2, 3, 10)) {
            for (int used : List.of(0, 3 * count, 50, 99)) {
                start(strategy, count, 100);
                IntStream.range(0, used).forEach(call -> shared(call % count, 1));
                // An instance knows nothing of the calls that the others served after its own last one.
                assertThat(used + floodAll()).as("%d used over %d", used, count).isBetween(100, 100 + 3 * count / 2);
            }
        }
    }

    @AtomicStrategies
    void aClientOfOneInstanceKeepsAllThatIsLeft(String strategy) {
        for (int used : List.of(3, 10, 60)) {
            start(strategy, 10, 100);
            shared(0, used);
            assertThat(IntStream.range(0, 200).filter(_ -> alone(0)).count()).isEqualTo(100 - used);
        }
    }

    @AtomicStrategies
    void theUnspentPartOfABlockDoesNotCostAClientOfOneInstanceItsShare(String strategy) {
        start(strategy, 10, 100);
        shared(0, 5);
        takeAndReturn(0, 20, 15);
        assertThat(IntStream.range(0, 200).filter(_ -> alone(0)).count()).isEqualTo(90);
    }

    @AtomicStrategies
    void permitsThatWereAllGivenBackEarnNoShare(String strategy) {
        start(strategy, 10, 100);
        for (int instance = 0; instance < 10; instance++) {
            for (int call = 0; call < 4; call++) {
                takeAndReturn(instance, 3, 3);
            }
        }
        assertThat(floodAll()).isLessThanOrEqualTo(110);
    }

    @Test
    void estimatesOnEachInstanceInTurnEarnNoShareOfABucket() {
        start("token-bucket", 10, 1000);
        for (int instance = 0; instance < 10; instance++) {
            for (int call = 0; call < 4; call++) {
                takeAndReturn(instance, 900, 897);
            }
            now.addAndGet(MINUTE / 50);
        }
        assertThat(floodAll()).isLessThanOrEqualTo(2000);
    }

    @AtomicStrategies
    void aRaiseOfAnExhaustedKeyHoldsInAnOutage(String strategy) {
        start(strategy, 1, 100);
        shared(0, 101);
        ownMax = 150L;
        assertThat(floodAll()).isEqualTo(50);
    }

    @Test
    void aRaisedBucketRefillsAtItsNewRateInAnOutage() {
        start("token-bucket", 1, 10, more -> more.burst(100L));
        shared(0, 101);
        ownMax = 60L;
        now.addAndGet(MINUTE / 2);
        assertThat(floodAll()).isEqualTo(30);
    }

    @Test
    void aRaiseEndsNoPenaltyInAnOutage() {
        start("fixed-window", 1, 100, more -> more.penalty(Duration.ofHours(1)));
        shared(0, 101);
        ownMax = 150L;
        assertThat(floodAll()).isZero();
    }

    @AtomicStrategies
    void aSteadyClientIsNeverRefusedWheneverTheOutageBegins(String strategy) {
        for (int before = 200; before < 280; before += 7) {
            start(strategy, 10, 100);
            for (int call = 0; call < before + 400; call++) {
                now.addAndGet(MINUTE / 80);
                assertThat(call < before ? shared(0, 1) == 1 : alone(0))
                        .as("call %d, outage from %d", call, before)
                        .isTrue();
            }
        }
    }

    @Test
    void anUnevenKeyIsSharedAsItWasServed() {
        start("fixed-window", 2, 1000);
        IntStream.range(0, 300).forEach(call -> shared(call % 3 == 1 ? 1 : 0, 1));
        assertThat(IntStream.range(0, 1000).filter(_ -> alone(0)).count()).isBetween(455L, 480L);
        assertThat(IntStream.range(0, 1000).filter(_ -> alone(1)).count()).isBetween(225L, 245L);
    }

    @AtomicStrategies
    void aLongOutageKeepsToTheRate(String strategy) {
        start(strategy, 4, 100);
        int passed = 0;
        for (int second = 0; second < 600; second++) {
            passed += floodAll();
            now.addAndGet(MINUTE / 60);
        }
        assertThat(passed).isBetween(900, 1110);
    }

    /** A client visits the instances in bursts, so that each believes that it serves the whole key. */
    @AtomicStrategies
    void theWorstCaseDoesNotGrowWithTheInstances(String strategy) {
        Random random = new Random(20270105);
        for (int round = 0; round < 400; round++) {
            int count = 2 + random.nextInt(40);
            int max = 1000;
            start(strategy, count, max);
            int granted = 0;
            int longestPause = List.of(1, 100_000, 2_000_000).get(round % 3);
            for (int visit = random.nextInt(2 * count); visit >= 0; visit--) {
                granted += shared(visit % count, 3 + random.nextInt(1 << random.nextInt(8)));
                now.addAndGet(random.nextInt(longestPause));
            }
            assertThat(floodAll()).as("round %d", round).isLessThanOrEqualTo(2 * max + granted * 5 / 4 + 2 * count);
        }
    }
}
