package io.limiter.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Decision;
import io.limiter.support.App;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** What must hold after any fault. */
final class Invariants {

    static final Duration HOUR = Duration.ofHours(1);

    private Invariants() {}

    static void awaitCounting(App app) {
        String limit = app.define("fixed-window", 1_000_000, HOUR);
        Tests.until(() -> app.faults().isEmpty()
                && IntStream.range(0, 30)
                        .allMatch(key -> app.limiter().tryAcquire(limit, key).outcome() == Decision.Outcome.ALLOWED));
    }

    /** Counting in Redis resumes and is exact under each atomic strategy, and no key lacks a TTL. */
    static void assertRecovered(App app, RedisProcess... nodes) {
        awaitCounting(app);
        for (String strategy : List.of("fixed-window", "sliding-window", "sliding-log", "token-bucket")) {
            String limit = app.define(strategy, 5, Duration.ofDays(3000));
            assertThat(Tests.count(40, _ -> app.limiter().tryAcquire(limit, "k").allowed()))
                    .isEqualTo(5);
            assertThat(app.limiter().peek(limit, "k").remaining()).isZero();
        }
        List<Long> ttls = Arrays.stream(nodes)
                .flatMap(node -> node
                        .ask(redis -> redis.keys("limiter:*").stream()
                                .map(redis::pttl)
                                .toList())
                        .stream())
                .toList();
        assertThat(ttls).isNotEmpty().doesNotContain(-1L);
    }

    /** Every caller is answered by the local policy, which lets exactly max pass. */
    static void assertLimitedLocally(App app) {
        String limit = app.define("fixed-window", 10, HOUR);
        List<Decision> decisions = Tests.race(300, _ -> app.limiter().tryAcquire(limit, "k"));
        assertThat(decisions).extracting(Decision::outcome).containsOnly(Decision.Outcome.OUTAGE);
        assertThat(decisions).filteredOn(Decision::allowed).hasSize(10);
        Tests.until(() -> !app.faults().isEmpty());
    }
}
