package io.limiter.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.limiter.memory.MemoryStore;
import io.limiter.spi.AtomicCounterStrategy;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class MemoryTimelineTest extends AlgorithmContract {

    private final AtomicLong now = new AtomicLong();
    private final MemoryStore store = new MemoryStore(now::get);

    @Override
    AtomicCounterStrategy strategy() {
        return store;
    }

    @Override
    void at(long millis) {
        now.set(TimeUnit.DAYS.toMicros(20_000) + millis * 1000);
    }

    @Test
    void aLogOfMoreGrantsThanItKeepsApartNeverPassesMoreThanMax() {
        Claim claim = HandSetClock.claim("sliding-log", 3000, Duration.ofSeconds(6));
        List<Long> grants = new ArrayList<>();
        for (long millis = 0; millis < 18_000; millis++) {
            at(millis);
            if (passing(claim, 1) == 1) {
                grants.add(millis);
            }
        }
        assertThat(grants).hasSizeGreaterThan(8900);
        assertThat(IntStream.range(3000, grants.size())).allMatch(i -> grants.get(i) - grants.get(i - 3000) >= 6000);
    }

    @Test
    void aPlainStrategyCountsARefusalAndATimeBucketEndsWithTheEpochsMinute() {
        Claim claim =
                HandSetClock.claim("time-bucket", 5, Duration.ofMinutes(1)).withCost(3);
        at(50_000);
        assertThat(Stream.of(claim, claim, claim.withCost(1))
                        .map(next -> store.plain()
                                .acquire(next)
                                .toCompletableFuture()
                                .join()))
                .extracting(Count::allowed, Count::resetMillis)
                .containsExactly(tuple(true, 10_000L), tuple(false, 10_000L), tuple(false, 10_000L));
    }
}
