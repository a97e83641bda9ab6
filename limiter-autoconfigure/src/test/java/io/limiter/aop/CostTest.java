package io.limiter.aop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.limiter.InvalidCallException;
import io.limiter.RateLimited;
import io.limiter.support.App;
import io.limiter.support.Tests;
import java.math.BigDecimal;
import java.net.http.HttpResponse;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** {@code actualCost} and {@code maxFrom}. */
@ExtendWith(OutputCaptureExtension.class)
class CostTest {

    private static final String TOKENS = "#result.tokens";

    private static App app;
    private static Model model;

    private final String tenant = UUID.randomUUID().toString();

    public record Reply(Object tokens) {}

    @RestController
    static class Model {
        @RateLimited(name = "tokens", key = "#p0", max = 1000, window = "1h", cost = "100", actualCost = TOKENS)
        public Reply value(String tenant, Supplier<Reply> reply) {
            return reply.get();
        }

        @RateLimited(name = "tokens", key = "#p0", cost = "100", actualCost = TOKENS)
        public CompletableFuture<Reply> future(String tenant, CompletableFuture<Reply> reply) {
            return reply;
        }

        @RateLimited(name = "tokens", key = "#p0", cost = "100", actualCost = TOKENS)
        public Mono<Reply> mono(String tenant, Mono<Reply> reply) {
            return reply;
        }

        @RateLimited(name = "tokens", key = "#p0", cost = "100", actualCost = TOKENS)
        public Flux<Reply> stream(String tenant, Flux<Reply> reply) {
            return reply;
        }

        @RateLimited(name = "tokens", key = "#p0", cost = "100", actualCost = "#used.get()")
        public void nothing(String tenant, AtomicInteger used) {
            used.set(30);
        }

        @RateLimited(name = "requests", key = "#p0", max = 10, window = "1h")
        @RateLimited(name = "tokens", key = "#p0", cost = "100", actualCost = TOKENS)
        public Reply stacked(String tenant) {
            return new Reply(7);
        }

        @RateLimited(name = "tokens", key = "#p0", cost = "0", actualCost = TOKENS)
        public Reply unestimated(String tenant) {
            return new Reply(600);
        }

        @GetMapping("/callable")
        @RateLimited(name = "tokens", key = "#p0", cost = "100", actualCost = TOKENS)
        public Callable<Reply> callable(String tenant) {
            return () -> new Reply(40);
        }

        @GetMapping("/deferred")
        @RateLimited(name = "tokens", key = "#p0", cost = "100", actualCost = TOKENS)
        public DeferredResult<Reply> deferred(String tenant) {
            DeferredResult<Reply> result = new DeferredResult<>();
            CompletableFuture.runAsync(() -> result.setResult(new Reply(40)));
            return result;
        }

        @GetMapping(path = "/events", produces = "text/event-stream")
        @RateLimited(name = "tokens", key = "#p0", cost = "100", actualCost = TOKENS)
        public Flux<Reply> events(String tenant) {
            return replies(null, 40, null);
        }

        @GetMapping(path = "/entity", produces = "text/event-stream")
        @RateLimited(name = "tokens", key = "#p0", cost = "100", actualCost = TOKENS)
        public ResponseEntity<Flux<Reply>> entity(String tenant) {
            return ResponseEntity.ok().header("X-Model", "small").body(replies(null, 40, null));
        }

        @RateLimited(name = "quota", key = "#p0", max = 1, window = "1h", plan = "#plan", maxFrom = "#quota")
        public void quota(String tenant, Object quota, String plan) {}
    }

    @BeforeAll
    static void start() {
        app = App.with(Model.class)
                .full(WebApplicationType.SERVLET)
                .set("limiter.limits.quota.plans.pro=3")
                .start();
        model = app.bean(Model.class);
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @Test
    void ofSixCallsThatProveToCost600TwoPassALimitOf1000() {
        assertThat(Tests.passes(6, () -> model.value(tenant, () -> new Reply(600))))
                .isEqualTo(2);
    }

    @Test
    void anEstimateOfZeroDoesNotPassADebt() {
        assertThat(Tests.passes(6, () -> model.unestimated(tenant))).isEqualTo(2);
    }

    @Test
    void theDifferenceIsSettledBeforeTheCallerHasItsAnswer() {
        model.value(tenant, () -> new Reply(10));
        assertThat(used()).isEqualTo(10);
        model.future(tenant, CompletableFuture.supplyAsync(() -> new Reply(200L)))
                .join();
        assertThat(used()).isEqualTo(210);
        model.mono(tenant, Mono.just(new Reply(0))).block();
        assertThat(used()).isEqualTo(210);
        model.nothing(tenant, new AtomicInteger());
        assertThat(used()).isEqualTo(240);
        model.stacked(tenant);
        assertThat(used()).isEqualTo(247);
        assertThat(app.limiter().peek("requests", tenant).remaining()).isEqualTo(9);
    }

    @Test
    void aStreamCostsItsLastValueThatIsNotNull() {
        assertThat(model.stream(tenant, replies(5, null, 250, null)).count().block())
                .isEqualTo(4);
        assertThat(used()).isEqualTo(250);
    }

    @Test
    void aCancelledStreamCostsWhatItHadReported() {
        model.stream(tenant, replies(5, 20, 250).concatWith(Flux.never()))
                .take(2)
                .blockLast();
        Tests.until(() -> used() == 20);
    }

    @Test
    void nullOrAnErrorLeavesTheEstimate(CapturedOutput output) {
        RuntimeException failure = new IllegalStateException();
        model.value(tenant, () -> null);
        model.value(tenant, () -> new Reply(null));
        model.mono(tenant, Mono.empty()).block();
        assertThatThrownBy(() -> model.future(tenant, CompletableFuture.failedFuture(failure))
                        .join())
                .hasCause(failure);
        assertThatThrownBy(() -> model.stream(tenant, replies(5).concatWith(Mono.error(failure)))
                        .blockLast())
                .isSameAs(failure);
        assertThat(used()).isEqualTo(500);
        assertThat(output).doesNotContain("actualCost");
    }

    @Test
    void anUnusableCostIsLoggedAndLeavesTheEstimate(CapturedOutput output) {
        for (Object tokens : List.of(-5, "many", 1.5)) {
            assertThat(model.value(tenant, () -> new Reply(tokens)).tokens()).isEqualTo(tokens);
        }
        assertThat(used()).isEqualTo(300);
        assertThat(output).contains("Limit 'tokens': the actualCost \"#result.tokens\" is -5", "is not a whole number");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/callable", "/deferred", "/events", "/entity"})
    void aResultThatMvcFinishesLaterIsSettled(String path) {
        HttpResponse<String> response = app.get(path + "?tenant=" + tenant);
        assertThat(response.body()).contains("40");
        assertThat(response.headers().firstValue("X-Model").isPresent()).isEqualTo(path.equals("/entity"));
        Tests.until(() -> used() == 40);
    }

    @Test
    void maxFromWinsAndNullFallsBackToThePlanAndThenToMax() {
        assertThat(passes(5, "pro")).isEqualTo(5);
        assertThat(passes("4", null)).isEqualTo(4);
        assertThat(passes(new BigDecimal("2.00"), null)).isEqualTo(2);
        assertThat(passes(Optional.of(6L), null)).isEqualTo(6);
        assertThat(passes(0, "pro")).isZero();
        assertThat(passes(null, "pro")).isEqualTo(3);
        assertThat(passes(Optional.empty(), null)).isOne();
    }

    @Test
    void anUnusableMaxNamesTheLimitAndTakesNothing() {
        for (Object quota : List.of(-1, "lots", 2.5, true, Long.MAX_VALUE)) {
            assertThatThrownBy(() -> model.quota(tenant, quota, null))
                    .isInstanceOf(InvalidCallException.class)
                    .hasMessageContaining("Limit 'quota': the maxFrom \"#quota\"");
        }
        assertThat(Tests.passes(5, () -> model.quota(tenant, 2, null))).isEqualTo(2);
    }

    static class NegativeMax {
        @RateLimited(name = "bad", max = 1, window = "1h", maxFrom = "-1")
        public void call() {}
    }

    static class TextAsCost {
        @RateLimited(name = "bad", max = 1, window = "1h", actualCost = "'many'")
        public void call() {}
    }

    static class PlainStrategy {
        @RateLimited(name = "bad", max = 1, window = "1h", strategy = "ttl-repair", actualCost = "#result")
        public int call() {
            return 1;
        }
    }

    static class CallsInProgress {
        @RateLimited(name = "bad", max = 1, strategy = "concurrency", actualCost = "#result")
        public int call() {
            return 1;
        }
    }

    @ParameterizedTest
    @ValueSource(classes = {NegativeMax.class, TextAsCost.class, PlainStrategy.class, CallsInProgress.class})
    void whatCanNeverWorkStopsStartup(Class<?> bean) {
        assertThat(App.with(bean).set("limiter.store=memory").mistake()).contains("Limit 'bad'", bean.getName());
    }

    private static Flux<Reply> replies(Integer... tokens) {
        return Flux.fromStream(() -> Arrays.stream(tokens).map(Reply::new));
    }

    private static int passes(Object quota, String plan) {
        String customer = UUID.randomUUID().toString();
        return Tests.passes(8, () -> model.quota(customer, quota, plan));
    }

    private long used() {
        return 1000 - app.limiter().peek("tokens", tenant).remaining();
    }
}
