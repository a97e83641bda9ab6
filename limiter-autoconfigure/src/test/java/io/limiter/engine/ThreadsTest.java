package io.limiter.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Decision;
import io.limiter.RateLimited;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import io.limiter.spi.CounterStrategy;
import io.limiter.support.App;
import io.limiter.support.Tests;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.annotation.Bean;
import reactor.core.publisher.Mono;

/** Application code that blocks holds up nothing but itself. */
class ThreadsTest {

    static class Nested {

        @RateLimited(max = 100_000, window = "1h")
        public CompletableFuture<Integer> future(Supplier<Integer> body) {
            return CompletableFuture.completedFuture(body.get());
        }

        @RateLimited(max = 100_000, window = "1h")
        public Mono<Integer> mono(Supplier<Integer> body) {
            return Mono.just(body.get());
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void methodsThatEachWaitForAnotherAllFinish(boolean futures) {
        try (App app = App.with(Nested.class).start()) {
            Nested bean = app.bean(Nested.class);
            Function<Supplier<Integer>, CompletableFuture<Integer>> call =
                    futures ? bean::future : body -> bean.mono(body).toFuture();
            CountDownLatch allInside = new CountDownLatch(64);

            List<CompletableFuture<Integer>> calls = Tests.race(
                    64,
                    i -> call.apply(() -> {
                        allInside.countDown();
                        Tests.until(() -> allInside.getCount() == 0);
                        return call.apply(() -> i).join();
                    }));

            assertThat(calls)
                    .map(CompletableFuture::join)
                    .isEqualTo(IntStream.range(0, 64).boxed().toList());
        }
    }

    static class Strategies {

        final CompletableFuture<Boolean> released = new CompletableFuture<>();

        @Bean
        CounterStrategy stuck() {
            return new CounterStrategy() {
                @Override
                public CompletionStage<Count> acquire(Claim claim) {
                    released.join();
                    return new CompletableFuture<>();
                }

                @Override
                public boolean isBacklogged(Claim claim) {
                    return released.join();
                }
            };
        }

        @Bean
        CounterStrategy working() {
            return _ -> CompletableFuture.completedFuture(Count.inWindow(true, 1, 1000, 0));
        }
    }

    @Test
    void aStrategyThatBlocksEverywhereFreezesNoDeadlineAndNoOtherStrategy() {
        try (App app = App.with(Strategies.class)
                .set("limiter.store=memory", "limiter.timeout=1s")
                .start()) {
            try {
                String stuck = app.define("stuck", 3, Duration.ofHours(1));
                assertThat(Tests.race(100, _ -> app.limiter().tryAcquire(stuck, "k")))
                        .allMatch(decision -> decision.outcome() == Decision.Outcome.OUTAGE)
                        .filteredOn(Decision::allowed)
                        .hasSize(3);
                assertThat(app.limiter()
                                .tryAcquire(app.define("working", 3, Duration.ofHours(1)), "k")
                                .outcome())
                        .isEqualTo(Decision.Outcome.ALLOWED);
            } finally {
                app.bean(Strategies.class).released.complete(false);
            }
        }
    }
}
