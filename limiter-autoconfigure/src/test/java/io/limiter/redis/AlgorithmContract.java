package io.limiter.redis;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.RateLimit;
import io.limiter.memory.Counter;
import io.limiter.spi.AtomicCounterStrategy;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import io.limiter.support.AtomicStrategies;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Timelines worked out by hand, which each algorithm must follow both in Redis and in memory. */
abstract class AlgorithmContract {

    private static final Duration MINUTE = Duration.ofMinutes(1);

    abstract AtomicCounterStrategy strategy();

    /** Sets the clock to so long after a midnight. */
    abstract void at(long millis);

    @BeforeEach
    void rewind() {
        at(0);
    }

    private Count acquire(Claim claim) {
        return strategy().acquire(claim).toCompletableFuture().join();
    }

    private void refund(Claim claim, Count grant) {
        strategy().refund(claim, grant.stamp()).toCompletableFuture().join();
    }

    long passing(Claim claim, int calls) {
        return IntStream.range(0, calls).filter(_ -> acquire(claim).allowed()).count();
    }

    long remaining(Claim claim) {
        return acquire(claim.withCost(0)).remaining();
    }

    @Test
    void aSlidingWindowWeighsTheLastOneByItsOverlap() {
        Claim claim = HandSetClock.claim("sliding-window", 20, MINUTE);
        passing(claim, 10);
        at(90_000);
        passing(claim, 4);
        assertThat(remaining(claim)).isEqualTo(11);
    }

    @Test
    void aSlidingWindowCorrectsAnEstimateOfTheLastWindow() {
        Claim claim = HandSetClock.claim("sliding-window", 1000, MINUTE);
        at(59_000);
        long stamp = acquire(claim.withCost(900)).stamp();
        at(90_000);

        strategy()
                .refund(claim.withCost(700), Counter.stampPast(claim, stamp, 200))
                .toCompletableFuture()
                .join();

        assertThat(remaining(claim)).as("half of the real cost still weighs").isEqualTo(900);
    }

    @AtomicStrategies
    void aWindowUnderASecondRefusesTheSecondCall(String strategy) {
        assertThat(passing(HandSetClock.claim(strategy, 1, Duration.ofMillis(300)), 2))
                .isOne();
    }

    @Test
    void aBucketHoldsItsBurstAndRefillsItsMax() {
        RateLimit limit = RateLimit.builder("l")
                .strategy("token-bucket")
                .max(60)
                .window(MINUTE)
                .burst(3L)
                .build();
        Claim claim = new Claim(limit, "burst", 60, 1);
        assertThat(passing(claim, 9)).isEqualTo(3);
        at(2000);
        assertThat(passing(claim, 9)).isEqualTo(2);
        at(600_000);
        assertThat(passing(claim, 9)).isEqualTo(3);
    }

    @Test
    void aBucketDoesNotGiveBackWhatItHasRegained() {
        Claim claim = HandSetClock.claim("token-bucket", 2, Duration.ofSeconds(20));
        Count early = acquire(claim);
        at(9000);
        acquire(claim);
        refund(claim, early);
        assertThat(acquire(claim.withCost(0)).resetMillis())
                .as("as if only the second call was made")
                .isEqualTo(10_000);
    }

    @AtomicStrategies
    void aRefundAfterItsWindowAddsNothingToTheNext(String strategy) {
        Claim claim = HandSetClock.claim(strategy, 4, MINUTE);
        Count old = acquire(claim);
        at(61_000);
        passing(claim, 2);
        long before = remaining(claim);
        refund(claim, old);
        assertThat(remaining(claim)).isEqualTo(before);
    }

    /** Four a minute. Two are taken at 10 s and two at 40 s, and one more is wanted at 45 s. */
    @ParameterizedTest
    @CsvSource({
        "fixed-window, 0, 25000, 25000",
        "sliding-window, 0, 30000, 75000",
        "sliding-log, 0, 25000, 55000",
        "token-bucket, 1, 0, 40000"
    })
    void eachAlgorithmReturnsPermitsInItsOwnWay(String strategy, long remaining, long retry, long reset) {
        Claim claim = HandSetClock.claim(strategy, 4, MINUTE);
        at(10_000);
        passing(claim, 2);
        at(40_000);
        passing(claim, 2);
        at(45_000);
        assertThat(acquire(claim))
                .extracting(Count::remaining, Count::retryMillis, Count::resetMillis)
                .containsExactly(remaining, retry, reset);
    }

    @Test
    void aDrainedBucketOfTenInTenSecondsHoldsThreeAfterThreeSeconds() {
        Claim claim = HandSetClock.claim("token-bucket", 10, Duration.ofSeconds(10));
        assertThat(passing(claim, 11)).isEqualTo(10);
        at(3100);
        assertThat(passing(claim, 10)).isEqualTo(3);
        assertThat(acquire(claim).retryMillis()).isEqualTo(900);
    }

    @AtomicStrategies
    void aPenaltyRunsFromTheFirstRefusal(String strategy) {
        Claim plain = HandSetClock.claim(strategy, 1, MINUTE);
        Claim claim = new Claim(
                plain.limit().toBuilder().penalty(Duration.ofMinutes(10)).build(), plain.key(), 1, 1);
        acquire(claim);
        at(1000);
        assertThat(acquire(claim).retryMillis()).isEqualTo(600_000);
        at(600_999);
        assertThat(acquire(claim))
                .extracting(Count::allowed, Count::retryMillis)
                .containsExactly(false, 1L);
        at(601_000);
        assertThat(passing(claim, 1)).isOne();
    }
}
