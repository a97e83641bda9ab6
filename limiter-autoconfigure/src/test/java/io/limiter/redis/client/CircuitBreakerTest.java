package io.limiter.redis.client;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class CircuitBreakerTest {

    private static List<Long> pauses(long seed, String reason) {
        CircuitBreaker breaker = new CircuitBreaker(new Random(seed));
        breaker.open(new RedisFault(reason), 0);
        List<Long> pauses = new ArrayList<>();
        for (long now = 0, last = 0; now < 120_000; now++) {
            if (breaker.tryProbe(now)) {
                pauses.add(now - last);
                last = now;
            }
        }
        return pauses;
    }

    @Test
    void pausesGrowWithJitterButFindANodeWithinTwoSeconds() {
        List<Long> pauses = pauses(1, "Connection refused");
        assertThat(pauses.get(0)).isBetween(40L, 80L);
        assertThat(pauses.subList(5, pauses.size())).allMatch(pause -> pause >= 700 && pause <= 1400);
        assertThat(pauses).isNotEqualTo(pauses(2, "Connection refused"));
    }

    @Test
    void aRefusedLoginIsTriedMoreRarely() {
        assertThat(pauses(1, "WRONGPASS invalid username-password pair")).hasSizeBetween(14, 24);
    }
}
