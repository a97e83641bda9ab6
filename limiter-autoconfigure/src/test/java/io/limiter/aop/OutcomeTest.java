package io.limiter.aop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.limiter.Charge;
import io.limiter.InvalidCallException;
import io.limiter.PermitRequest;
import io.limiter.RateLimitExceededException;
import io.limiter.RateLimited;
import io.limiter.support.App;
import io.limiter.support.FaultProxy;
import io.limiter.support.SharedRedis;
import io.limiter.support.Tests;
import java.io.IOException;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.aspectj.lang.JoinPoint;
import org.aspectj.lang.annotation.Aspect;
import org.aspectj.lang.annotation.Before;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Charges follow the real outcome, whether it is returned, thrown, completed or emitted. */
class OutcomeTest {

    private static final RuntimeException FAILURE = new IllegalStateException("declined");

    private static App app;
    private static Work work;

    @Retention(RetentionPolicy.RUNTIME)
    @RateLimited(
            name = "successes",
            key = "#key",
            max = 2,
            window = "1h",
            charge = Charge.ON_SUCCESS,
            failureIf = "#result?.equals('bad') ?: false")
    @RateLimited(
            name = "failures",
            key = "#key",
            max = 2,
            window = "1h",
            charge = Charge.ON_FAILURE,
            failureIf = "#result == 'bad'")
    @interface Both {}

    @EnableAsync
    static class Work {
        @Both
        public String blocking(String key, Supplier<String> body) {
            return body.get();
        }

        @Both
        public CompletionStage<String> future(String key, Supplier<CompletableFuture<String>> body) {
            return body.get();
        }

        @Both
        @Async
        public CompletableFuture<String> async(String key, Supplier<String> body) {
            return CompletableFuture.completedFuture(body.get());
        }

        @Both
        public Mono<String> mono(String key, Supplier<Mono<String>> body) {
            return body.get();
        }

        @Both
        public Flux<String> flux(String key, Supplier<Flux<String>> body) {
            return body.get();
        }

        @RateLimited(
                name = "unsure",
                key = "#key",
                max = 2,
                window = "1h",
                charge = Charge.ON_SUCCESS,
                failureIf = "#result.nope")
        public String unsure(String key) {
            return "done";
        }

        @RateLimited(max = 0, window = "1h", fallback = "busy")
        public Mono<String> closed() {
            return Mono.just("open");
        }

        Mono<String> busy() {
            return Mono.just("busy");
        }
    }

    @Aspect
    static class LaterAdvice {
        @Before("execution(* future(..)) || execution(* mono(..))")
        public void needsItsJoinPoint(JoinPoint point) {
            assertThat(point.getArgs()).hasSize(2);
        }
    }

    @BeforeAll
    static void start() {
        app = App.with(Work.class, LaterAdvice.class).start();
        work = app.bean(Work.class);
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    private static List<Long> used(String key) {
        return Stream.of("successes", "failures")
                .map(limit -> 2 - app.limiter().peek(limit, key).remaining())
                .toList();
    }

    private static String call(String shape, String key, Supplier<String> body) {
        return switch (shape) {
            case "blocking" -> work.blocking(key, body);
            case "future" ->
                work.future(key, () -> CompletableFuture.supplyAsync(body))
                        .toCompletableFuture()
                        .join();
            case "async" -> work.async(key, body).join();
            case "mono" -> work.mono(key, () -> Mono.fromSupplier(body)).block();
            default ->
                work.flux(key, () -> Flux.just("first").concatWith(Mono.fromSupplier(body)))
                        .skip(1)
                        .blockLast();
        };
    }

    @ParameterizedTest
    @ValueSource(strings = {"blocking", "future", "async", "mono", "flux"})
    void eachOutcomeKeepsOnlyItsOwnCharge(String shape) {
        assertThat(call(shape, shape + 1, () -> "good")).isEqualTo("good");
        assertThat(used(shape + 1)).containsExactly(1L, 0L);
        assertThat(call(shape, shape + 2, () -> null)).isNull();
        assertThat(used(shape + 2)).containsExactly(1L, 0L);
        assertThat(call(shape, shape + 3, () -> "bad")).isEqualTo("bad");
        assertThat(used(shape + 3)).containsExactly(0L, 1L);
        Throwable thrown = catchThrowable(() -> call(shape, shape + 3, () -> {
            throw FAILURE;
        }));
        assertThat(NestedExceptionUtils.getMostSpecificCause(thrown)).isSameAs(FAILURE);
        assertThat(used(shape + 3)).containsExactly(0L, 2L);
        Throwable refused = catchThrowable(() -> call(shape, shape + 3, () -> "ran"));
        assertThat(NestedExceptionUtils.getMostSpecificCause(refused)).isInstanceOf(RateLimitExceededException.class);
    }

    @Test
    void aMonoIsDecidedForEachSubscriptionAndARefusedOneIsNeverBuilt() {
        AtomicInteger built = new AtomicInteger();
        Mono<String> mono = work.mono("each", () -> Mono.just("n" + built.incrementAndGet()));
        assertThat(used("each")).containsExactly(0L, 0L);
        assertThat(Tests.passes(5, mono::block)).isEqualTo(2);
        assertThat(built).hasValue(2);
        assertThat(work.closed().block()).isEqualTo("busy");
    }

    @Test
    void cancellationNeverRefunds() {
        CompletableFuture<String> inner = new CompletableFuture<>();
        CompletableFuture<String> outer =
                work.future("cancel-future", () -> inner).toCompletableFuture();
        Tests.until(() -> inner.getNumberOfDependents() > 0);
        outer.cancel(true);
        Tests.until(inner::isCancelled);
        assertThat(used("cancel-future")).containsExactly(1L, 1L);

        assertThat(work.flux("cancel-flux", () -> Flux.just("a").concatWith(Mono.never()))
                        .blockFirst())
                .isEqualTo("a");
        assertThat(used("cancel-flux")).containsExactly(1L, 1L);
    }

    @Test
    void aFailureIfThatFailsKeepsTheResultAndTheCharge() {
        assertThat(work.unsure("k")).isEqualTo("done");
        assertThat(app.limiter().peek("unsure", "k").remaining()).isOne();
    }

    @Test
    void asynchronousCallsReturnWhileRedisIsStillSilentAndNeverRunOnItsThread() throws IOException {
        try (FaultProxy proxy = new FaultProxy(SharedRedis.ADDRESS);
                App held = App.with(Work.class)
                        .redis(proxy.port())
                        .set("limiter.timeout=60s")
                        .start()) {
            Work slow = held.bean(Work.class);
            held.limiter().peek("successes", "k");
            Supplier<String> thread = () -> Thread.currentThread().getName();
            FaultProxy.Trap hold = proxy.at("EVAL|EVALSHA", FaultProxy.Fault.HOLD);
            CompletableFuture<String> future = slow.future("a", () -> CompletableFuture.completedFuture(thread.get()))
                    .toCompletableFuture();
            CompletableFuture<String> mono =
                    slow.mono("b", () -> Mono.just(thread.get())).toFuture();
            assertThat(List.of(future, mono)).noneMatch(CompletableFuture::isDone);
            hold.release();
            assertThat(future.join()).startsWith("limiter-callback");
            assertThat(mono.join()).startsWith("limiter-callback");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"future", "timeout", "mono", "flux", "code"})
    void aCallerWhoLeavesDuringTheDecisionCostsNothing(String shape) throws IOException {
        try (FaultProxy proxy = new FaultProxy(SharedRedis.ADDRESS);
                App held = App.with(Sale.class)
                        .redis(proxy.port())
                        .set("limiter.timeout=60s")
                        .start()) {
            Sale sale = held.bean(Sale.class);
            held.limiter().peek("stock", "");
            FaultProxy.Trap hold = proxy.at("EVAL|EVALSHA", FaultProxy.Fault.HOLD);
            CompletableFuture<?> call = switch (shape) {
                case "mono" -> sale.mono().toFuture();
                case "flux" -> sale.flux().collectList().toFuture();
                case "code" ->
                    held.limiter().acquireAsync(PermitRequest.of("stock", ""), PermitRequest.of("visits", ""));
                default -> sale.future();
            };
            hold.awaitSprung();

            assertThat(shape.equals("timeout") ? call.completeExceptionally(FAILURE) : call.cancel(false))
                    .isTrue();
            hold.release();

            // The first read is behind the grant, so the second can only be satisfied by its refund.
            held.limiter().peek("stock", "");
            Tests.until(() -> Stream.of("stock", "visits")
                    .allMatch(limit -> held.limiter().peek(limit, "").remaining() == 5));
            assertThat(sale.runs()).hasValue(0);
        }
    }

    @RateLimited(name = "stock", max = 5, window = "1h", charge = Charge.ON_SUCCESS)
    @RateLimited(name = "visits", max = 5, window = "1h")
    static class Sale {

        private final AtomicInteger runs = new AtomicInteger();

        public CompletableFuture<Integer> future() {
            return CompletableFuture.completedFuture(runs.incrementAndGet());
        }

        public Mono<Integer> mono() {
            return Mono.just(runs.incrementAndGet());
        }

        public Flux<Integer> flux() {
            return Flux.just(runs.incrementAndGet());
        }

        AtomicInteger runs() {
            return runs;
        }
    }

    @Test
    void aBlockingMethodRefusesToBlockAnEventLoop() {
        Mono<String> onLoop =
                Mono.fromSupplier(() -> work.blocking("loop", () -> "ran")).subscribeOn(Schedulers.parallel());
        assertThatThrownBy(onLoop::block)
                .isInstanceOf(InvalidCallException.class)
                .hasMessageContaining("event loop");
    }
}
