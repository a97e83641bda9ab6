package io.limiter.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.limiter.RateLimited;
import io.limiter.support.App;
import io.limiter.support.Tests;
import java.time.Duration;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;

/** Every kind of call against one {@code concurrency} limit, on two instances. */
class ConcurrencyMixTest {

    private static final int MAX = 4;
    private static final AtomicInteger RUNNING = new AtomicInteger();
    private static final AtomicInteger MOST = new AtomicInteger();
    private static final AtomicInteger BEGUN = new AtomicInteger();

    static class Work {

        @RateLimited(name = "work", strategy = "concurrency", max = MAX)
        public void blocking(int millis, boolean fails) {
            begin();
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(millis));
            end(fails);
        }

        @RateLimited(name = "work")
        public CompletableFuture<Void> future(int millis, boolean fails) {
            begin();
            return CompletableFuture.runAsync(
                    () -> end(fails), CompletableFuture.delayedExecutor(millis, TimeUnit.MILLISECONDS));
        }

        /** Its work stops when it is cancelled. */
        @RateLimited(name = "work")
        public Flux<Long> stream(int millis, boolean fails) {
            return Flux.using(
                    Work::begin,
                    _ -> Flux.interval(Duration.ofMillis(1))
                            .take(millis)
                            .concatWith(fails ? Flux.error(new IllegalStateException()) : Flux.empty()),
                    _ -> end(false));
        }

        private static int begin() {
            MOST.accumulateAndGet(RUNNING.incrementAndGet(), Math::max);
            return BEGUN.incrementAndGet();
        }

        private static void end(boolean fails) {
            RUNNING.decrementAndGet();
            if (fails) {
                throw new IllegalStateException();
            }
        }
    }

    private static void call(Work work, Random random) {
        int millis = random.nextInt(6);
        boolean fails = random.nextInt(4) == 0;
        long patience = random.nextInt(3_000_000);
        switch (random.nextInt(5)) {
            case 0 -> work.blocking(millis, fails);
            case 1 -> work.future(millis, fails).join();
            case 2 -> work.stream(millis, fails).blockLast();
            case 3 ->
                work.future(millis, fails)
                        .orTimeout(patience, TimeUnit.NANOSECONDS)
                        .join();
            default -> {
                Disposable subscription = work.stream(millis, fails).subscribe(_ -> {}, _ -> {});
                LockSupport.parkNanos(patience);
                subscription.dispose();
            }
        }
    }

    // The lease is an hour, so a permit that is lost stays lost.
    @ParameterizedTest
    @ValueSource(strings = {"0s", "50ms"})
    void neverMoreThanMaxAreInProgressAndEveryPermitComesBack(String maxWait) {
        MOST.set(0);
        BEGUN.set(0);
        try (App one = App.with(Work.class)
                        .set("limiter.limits.work.lease=1h", "limiter.limits.work.max-wait=" + maxWait)
                        .start();
                App two = one.twin()) {
            Tests.race(16, thread -> {
                Random random = new Random(20_270_105 + thread);
                while (BEGUN.get() < 800) {
                    catchThrowable(() -> call((random.nextBoolean() ? one : two).bean(Work.class), random));
                }
                return null;
            });

            Tests.until(() -> one.limiter().peek("work", "").remaining() == MAX && RUNNING.get() == 0);
            assertThat(MOST).hasValue(MAX);
        }
    }
}
