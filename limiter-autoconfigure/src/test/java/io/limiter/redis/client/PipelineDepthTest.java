package io.limiter.redis.client;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class PipelineDepthTest {

    private static final long MILLI = 1_000_000;

    private final PipelineDepth depth = new PipelineDepth(Duration.ofMillis(500));

    @Test
    void aNearRedisGetsOneBatchAtATimeEvenIfItsBatchesTakeLong() {
        depth.record(200_000, 32, 32, 0);
        assertThat(depth.batches()).isOne();
    }

    @Test
    void aMillisecondAwayEachOfSixtyFourCallersMayHaveABatch() {
        depth.record(MILLI, 1, 1, 0);
        assertThat(depth.batches()).isGreaterThanOrEqualTo(64);
    }

    @Test
    void itFallsAtOnceAndRisesOnlyOnceTheShortestRoundTripIsOld() {
        depth.record(20 * MILLI, 0, 0, 0);
        depth.record(MILLI, 0, 0, MILLI);
        depth.record(50 * MILLI, 0, 0, 60 * MILLI);
        assertThat(depth.networkNanos()).isEqualTo(MILLI);
        depth.record(50 * MILLI, 0, 0, 110 * MILLI);
        assertThat(depth.networkNanos()).isEqualTo(50 * MILLI);
    }

    @Test
    void aFullPipelineDoesNotMakeRedisLookNear() {
        depth.record(100 * MILLI, 0, 0, 0);
        depth.record(103 * MILLI, 512, 25_000, MILLI);
        assertThat(depth.networkNanos()).isEqualTo(100 * MILLI);
    }

    @Test
    void aQueueInRedisIsNotTakenForTheNetwork() {
        depth.record(20 * MILLI, 0, 0, 0);
        depth.record(300 * MILLI, 512, 6000, 1000 * MILLI);
        assertThat(depth.networkNanos()).isEqualTo(20 * MILLI);
        assertThat(depth.weight()).isEqualTo(1024 + 5000);
    }
}
