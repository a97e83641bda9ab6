package io.limiter.redis.client;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * How much may be in flight on one connection. It follows the round trip that the network alone takes.
 *
 * <p>Near Redis, a call loses little by waiting for the batch ahead, and sharing a batch saves both sides work. Far from
 * it, that wait would be a second round trip, so a call leaves at once. The work in flight is bounded too, because what
 * has been sent can no longer be shed.
 */
final class PipelineDepth {

    /** A round trip up to this long is not worth a second batch. */
    private static final long NEAR_NANOS = 150_000;

    /** Beyond that, one more batch for each of these. */
    private static final long NANOS_PER_BATCH = 12_000;

    /** About what Redis takes for a weight of 1. */
    private static final long NANOS_PER_WEIGHT = 4000;

    private static final int LEAST_WEIGHT = 2 * Batch.HEAVIEST;

    /** The shortest round trip is believed for this long. After that, a longer one may take its place. */
    private static final long BELIEVED_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final long timeoutNanos;
    private long networkNanos;
    private long measuredAt;
    private boolean measured;

    PipelineDepth(Duration timeout) {
        this.timeoutNanos = timeout.toNanos();
    }

    /** {@code weightInFlight} is what was in flight once this batch had been sent, itself included. */
    void record(long roundTripNanos, int weight, int weightInFlight, long now) {
        long network = Math.max(0, roundTripNanos - weight * NANOS_PER_WEIGHT);
        // A batch behind many others measures their work too. Believing it would let the depth feed on itself.
        boolean mayRise = weightInFlight <= LEAST_WEIGHT + Batch.HEAVIEST && now - measuredAt > BELIEVED_NANOS;
        if (!measured || network < networkNanos || mayRise) {
            measured = true;
            networkNanos = network;
            measuredAt = now;
        }
    }

    long networkNanos() {
        return networkNanos;
    }

    long batches() {
        return 1 + Math.max(0, networkNanos - NEAR_NANOS) / NANOS_PER_BATCH;
    }

    /** What Redis can do in one round trip, but no more than it can do in a quarter of the time that is to spare. */
    long weight() {
        long spare = Math.max(0, timeoutNanos - networkNanos);
        return LEAST_WEIGHT + Math.min(networkNanos, spare / 4) / NANOS_PER_WEIGHT;
    }
}
