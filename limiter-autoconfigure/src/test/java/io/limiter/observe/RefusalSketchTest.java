package io.limiter.observe;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.limits.RefusalLog.Refusals;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class RefusalSketchTest {

    private final RefusalSketch sketch = new RefusalSketch();

    @Test
    void aFloodOfDistinctKeysNeitherFillsMemoryNorHidesOffenders() {
        Random random = new Random(1);
        long[] refusals = new long[10];
        sketch.add("quiet", "once");
        int largest = 0;
        for (int i = 0; i < 1_000_000; i++) {
            sketch.add("api", "flood-" + i);
            if (random.nextInt(500) == 0) {
                int offender = random.nextInt(10);
                refusals[offender]++;
                sketch.add("api", "offender-" + offender);
            }
            largest = Math.max(largest, sketch.size());
        }
        assertThat(largest).isLessThanOrEqualTo(RefusalSketch.CAPACITY);
        Map<String, List<Refusals>> drained = sketch.drain(0);
        assertThat(drained.get("quiet")).containsExactly(new Refusals("once", 1));
        assertThat(drained.get("api").subList(0, 10)).allSatisfy(found -> {
            long real = refusals[Integer.parseInt(found.key().substring("offender-".length()))];
            assertThat(found.count()).isBetween(real * 9 / 10, real);
        });
    }

    @Test
    void aDrainIsBoundedAndWhatItLeavesComesNext() {
        IntStream.range(0, 1500).forEach(limit -> sketch.add("l" + limit, "k"));
        assertThat(Stream.of(1, 2, 3).map(second -> sketch.drain(second * 1000).size()))
                .containsExactly(1000, 500, 0);
        sketch.add("l7", "k");
        assertThat(sketch.drain(70_000)).isEqualTo(Map.of("l7", List.of(new Refusals("k", 1))));
        assertThat(sketch.size()).isOne();
    }
}
