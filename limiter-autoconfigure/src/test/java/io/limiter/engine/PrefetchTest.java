package io.limiter.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.support.App;
import io.limiter.support.SharedRedis;
import io.limiter.support.Tests;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class PrefetchTest {

    private static final Duration HOUR = Duration.ofHours(1);

    private final App one = App.with(SimpleMeterRegistry.class).start();
    private final List<App> apps = List.of(one, one.twin(), one.twin());

    @AfterEach
    void stop() {
        apps.forEach(App::close);
    }

    private String onAll(long max, Duration window) {
        String limit = one.define("fixed-window", max, window, more -> more.prefetch(true));
        apps.forEach(app -> app.limiter().define(one.limiter().limit(limit)));
        return limit;
    }

    @Test
    void steadyDemandOverThreeInstancesGetsExactlyMaxInFewTrips() {
        String limit = onAll(60_000, HOUR);
        int passed = Tests.race(12, i -> apps.get(i % 3).allowed(limit, "k", 10_000)).stream()
                .mapToInt(n -> n)
                .sum();
        assertThat(passed).isLessThanOrEqualTo(60_000);
        AtomicInteger total = new AtomicInteger(passed);
        Tests.until(() -> total.addAndGet(one.allowed(limit, "k", 500)) >= 60_000);
        assertThat(total.get()
                        + apps.stream()
                                .mapToInt(app -> app.allowed(limit, "k", 100))
                                .sum())
                .isEqualTo(60_000);
        assertThat(one.bean(MeterRegistry.class)
                        .get("limiter.redis.batch.size")
                        .summary()
                        .totalAmount())
                .isLessThan(10_000);
    }

    @Test
    void permitsThatAreNotSpentGoBack() {
        String limit = onAll(100_000, HOUR);
        assertThat(one.allowed(limit, "k", 5000)).isEqualTo(5000);
        Tests.until(() -> apps.get(1).limiter().peek(limit, "k").remaining() == 95_000);
        assertThat(one.allowed(limit, "k", 5000)).isEqualTo(5000);
        one.close();
        assertThat(apps.get(1).limiter().peek(limit, "k").remaining()).isEqualTo(90_000);
    }

    /** The instance dies with blocks in hand: its timer stops, and it never gives them back. */
    @Test
    void aCrashWastesPermitsAndCreatesNone() {
        String limit = onAll(20_000, HOUR);
        int passed = one.allowed(limit, "k", 3000);
        ScheduledExecutorService timer = one.bean(Threads.class).timer();
        CompletableFuture<Void> revived = new CompletableFuture<>();
        timer.execute(revived::join);
        try {
            passed += one.allowed(limit, "k", 3000) + apps.get(1).allowed(limit, "k", 30_000);
            assertThat(passed).isLessThan(20_000);
        } finally {
            revived.complete(null);
        }
    }

    /** A grant is placed by when it was asked for and answered; one whose window is in doubt is counted in neither. */
    @Test
    void noWindowEverAdmitsMoreThanMax() {
        String limit = onAll(5000, Duration.ofMillis(150));
        List<long[]> grants = Collections.synchronizedList(new ArrayList<>());
        Set<Long> ends = new ConcurrentSkipListSet<>();
        Tests.race(7, i -> {
            while (ends.size() < 15) {
                long asked = System.currentTimeMillis();
                if (i == 6) {
                    one.keys(limit).stream()
                            .map(key -> SharedRedis.ask(redis -> redis.get(key)))
                            .filter(Objects::nonNull)
                            .forEach(value -> ends.add(Long.valueOf(value.substring(value.length() - 13))));
                } else if (apps.get(i % 3).limiter().tryAcquire(limit, "k").allowed()) {
                    grants.add(new long[] {asked, System.currentTimeMillis()});
                }
            }
            return i;
        });
        List<Long> perWindow = ends.stream()
                .map(end -> grants.stream()
                        .filter(grant -> grant[0] >= end - 150 && grant[1] < end)
                        .count())
                .toList();
        assertThat(perWindow).allMatch(passed -> passed <= 5000).anyMatch(passed -> passed > 0);
    }

    @Test
    void aLoweredMaxOrAResetVoidsWhatIsHeld() {
        String limit = onAll(100_000, HOUR);
        one.allowed(limit, "k", 5000);
        one.limiter().define(one.limiter().limit(limit).toBuilder().max(10).build());
        assertThat(one.allowed(limit, "k", 100)).isZero();
        one.limiter().reset(limit, "k");
        assertThat(one.allowed(limit, "k", 100)).isEqualTo(10);
    }
}
