package io.limiter.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.RateLimit;
import io.limiter.spi.Claim;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class KeyTableTest {

    private final AtomicLong now = new AtomicLong(TimeUnit.DAYS.toMicros(1));
    private final KeyTable<Value> table = new KeyTable<>(now::get);
    private final Map<String, RateLimit> limits = new HashMap<>();

    private record Value(long idleAt) implements KeyTable.Entry {

        @Override
        public boolean isIdle(long now) {
            return idleAt <= now;
        }
    }

    private Claim claim(String limit, Object key) {
        return new Claim(
                limits.computeIfAbsent(
                        limit,
                        name -> RateLimit.builder(name)
                                .max(1)
                                .window(Duration.ofHours(1))
                                .build()),
                key.toString(),
                1,
                1);
    }

    private Value get(String limit, Object key) {
        return table.get(claim(limit, key), () -> new Value(now.get() + TimeUnit.HOURS.toMicros(1)));
    }

    private void flood(String limit, int keys) {
        for (int key = 0; key < keys; key++) {
            get(limit, key);
            table.pin(claim(limit, key));
        }
    }

    private int size() {
        return table.matching(_ -> true).size();
    }

    @Test
    void floodsOnManyLimitsStayBoundedAndEvictNoOtherLimitsKeys() {
        List<Value> quiet =
                IntStream.range(0, 20_000).mapToObj(key -> get("quiet", key)).toList();

        IntStream.range(0, 20).forEach(limit -> flood("flooded-" + limit, 120_000));

        assertThat(size()).isLessThan(300_000);
        assertThat(IntStream.range(0, 20_000)).allMatch(key -> get("quiet", key) == quiet.get(key));
        assertThat(get("newcomer", "k")).isSameAs(get("newcomer", "k"));
    }

    @Test
    void aFloodEvictsNeitherAPinnedKeyNorOneInUse() {
        Value pinned = get("l", "pinned");
        table.pin(claim("l", "pinned"));
        Value busy = get("l", "busy");
        Value forgotten = get("l", "forgotten");

        for (int key = 0; key < 200_000; key++) {
            get("l", key % 10_000 == 0 ? "busy" : key);
        }

        assertThat(get("l", "pinned")).isSameAs(pinned);
        assertThat(get("l", "busy")).isSameAs(busy);
        assertThat(get("l", "forgotten")).isNotSameAs(forgotten);
    }

    @Test
    void idleKeysMakeRoom() {
        flood("l", 120_000);
        now.addAndGet(TimeUnit.HOURS.toMicros(2));

        get("l", "next");
        table.pin(claim("l", "next"));

        assertThat(size()).isOne();
    }
}
