package io.limiter.aop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.limiter.RateLimitExceededException;
import io.limiter.RateLimited;
import io.limiter.support.App;
import io.limiter.support.OnNetty;
import io.limiter.support.Tests;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.context.request.async.WebAsyncTask;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** A {@code concurrency} permit returns when its call really ends, whatever the method returns. */
class InProgressTest {

    private static final int MAX = 3;
    private static final Map<String, Work> WORK = new ConcurrentHashMap<>();

    private static App mvc;
    private static App webFlux;

    private final String key = UUID.randomUUID().toString();
    private final Work work =
            WORK.computeIfAbsent(key, _ -> new Work(new CompletableFuture<>(), new CompletableFuture<>()));

    /** It goes on until the test ends it, and no interrupt stops it. */
    record Work(CompletableFuture<Void> started, CompletableFuture<String> end) {

        static CompletableFuture<String> begin(String key) {
            WORK.get(key).started.complete(null);
            return WORK.get(key).end;
        }

        static Flux<String> stream(String key) {
            return Flux.just("first").concatWith(Mono.fromFuture(() -> begin(key)));
        }

        static Flux<String> endless() {
            return Flux.interval(Duration.ofMillis(5)).onBackpressureDrop().map(String::valueOf);
        }
    }

    @RestController
    @RateLimited(name = "slots", key = "#key", max = MAX, strategy = "concurrency")
    static class Calls {
        public <T> T blocking(String key, Supplier<T> body) {
            return body.get();
        }

        public CompletableFuture<String> future(String key, Supplier<CompletableFuture<String>> body) {
            return body.get();
        }

        public Mono<String> mono(String key, Supplier<Mono<String>> body) {
            return body.get();
        }

        public Flux<String> flux(String key, Supplier<Flux<String>> body) {
            return body.get();
        }

        @GetMapping("/value")
        public String value(String key) {
            return Work.begin(key).join();
        }

        @GetMapping("/future")
        public CompletableFuture<String> later(String key) {
            return Work.begin(key);
        }

        @GetMapping(path = "/flux", produces = "text/event-stream")
        public Flux<String> events(String key) {
            return Work.stream(key);
        }

        @GetMapping(path = "/entity", produces = "text/event-stream")
        public ResponseEntity<Flux<String>> entity(String key) {
            return ResponseEntity.ok(Work.stream(key));
        }

        @GetMapping(path = "/endless", produces = "text/event-stream")
        public Flux<String> endless(String key) {
            return Work.endless();
        }

        @GetMapping(path = "/endless-entity", produces = "text/event-stream")
        public ResponseEntity<Flux<String>> endlessEntity(String key) {
            return ResponseEntity.ok(Work.endless());
        }

        @GetMapping("/callable")
        public Callable<String> callable(String key) {
            return () -> Work.begin(key).join();
        }

        @GetMapping("/timeout")
        public WebAsyncTask<String> timeout(String key) {
            return new WebAsyncTask<>(50, () -> Work.begin(key).join());
        }

        @GetMapping("/deferred")
        public DeferredResult<String> deferred(String key) {
            DeferredResult<String> result = new DeferredResult<>();
            Work.begin(key).whenComplete((value, failure) -> result.setErrorResult(failure == null ? value : failure));
            return result;
        }

        @GetMapping("/emitter")
        public SseEmitter emitter(String key) {
            SseEmitter emitter = new SseEmitter();
            Work.begin(key).whenComplete((_, _) -> emitter.complete());
            return emitter;
        }

        @GetMapping("/body")
        public StreamingResponseBody body(String key) {
            return out -> out.write(Work.begin(key).join().length());
        }
    }

    @BeforeAll
    static void start() {
        mvc = App.with(Calls.class).full(WebApplicationType.SERVLET).start();
        // On Tomcat, WebFlux may drop the next connection after a client has left a stream, with or without a limit.
        webFlux = App.with(Calls.class, OnNetty.class)
                .full(WebApplicationType.REACTIVE)
                .set("spring.application.name=" + mvc.name())
                .start();
    }

    @AfterAll
    static void stop() {
        webFlux.close();
        mvc.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"/value", "/future", "/flux", "/entity", "/callable", "/deferred", "/emitter", "/body"})
    void inMvcThePermitIsHeldUntilTheWorkEnds(String path) {
        holdsUntilTheEnd(mvc, path);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/value", "/future", "/flux", "/entity"})
    void inWebFluxThePermitIsHeldUntilTheWorkEnds(String path) {
        holdsUntilTheEnd(webFlux, path);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/endless", "/endless-entity"})
    void aClientThatLeavesAStreamFreesItsPermit(String path) throws IOException {
        for (App app : List.of(mvc, webFlux)) {
            try (Socket client = new Socket(InetAddress.getLoopbackAddress(), app.port())) {
                String request = "GET " + path + "?key=" + key + " HTTP/1.1\r\nHost: localhost\r\n\r\n";
                client.getOutputStream().write(request.getBytes(StandardCharsets.US_ASCII));
                assertThat(client.getInputStream().read()).isPositive();
                assertThat(held()).isOne();
            }
            Tests.until(() -> held() == 0);
        }
    }

    @Test
    void aTaskThatOutlivesItsTimeoutKeepsItsPermit() {
        assertThat(mvc.get("/timeout?key=" + key).statusCode()).isEqualTo(503);
        assertThat(held()).isOne();
        work.end.complete("late");
        Tests.until(() -> held() == 0);
    }

    @Test
    void aMethodThatIsCancelledWhileItBlocksKeepsItsPermitUntilItReturns() {
        Disposable call = mvc.bean(Calls.class)
                .mono(key, () -> Mono.just(Work.begin(key).join()))
                .subscribeOn(Schedulers.boundedElastic())
                .subscribe();
        work.started.join();
        call.dispose();
        assertThat(held()).isOne();
        work.end.complete("late");
        Tests.until(() -> held() == 0);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPublisherThatIsCancelledWhileItStartsKeepsItsPermitUntilItHasStopped(boolean many) {
        CompletableFuture<Void> stopping = new CompletableFuture<>();
        CompletableFuture<Void> stopped = new CompletableFuture<>();
        Supplier<Mono<String>> slow = () -> Mono.using(() -> Work.begin(key).join(), _ -> Mono.never(), _ -> {
            stopping.complete(null);
            stopped.join();
        });
        Calls calls = mvc.bean(Calls.class);
        Disposable call = Flux.from(many ? calls.flux(key, () -> slow.get().flux()) : calls.mono(key, slow))
                .subscribeOn(Schedulers.boundedElastic())
                .subscribe();
        work.started.join();
        call.dispose();
        assertThat(held()).isOne();
        work.end.complete("late");
        stopping.join();
        assertThat(held()).isOne();
        stopped.complete(null);
        Tests.until(() -> held() == 0);
    }

    @Test
    void aFutureThatItsCallerGivesUpOnKeepsItsPermitUntilItIsDone() {
        CompletableFuture<String> answer = mvc.bean(Calls.class).future(key, () -> Work.begin(key));
        work.started.join();
        answer.complete("timed out");
        assertThat(held()).isOne();
        work.end.complete("late");
        Tests.until(() -> held() == 0);
    }

    @Test
    void aMixOfCallsOnTwoInstancesNeverExceedsTheMaxAndLeavesNoPermitBehind() {
        Gauge gauge = new Gauge();
        Tests.race(8, thread -> {
            Random random = new Random(thread);
            for (int i = 0; i < 150; i++) {
                Calls calls = (random.nextBoolean() ? mvc : webFlux).bean(Calls.class);
                Throwable failure = catchThrowable(() -> callSomehow(calls, random, gauge));
                if (failure != null) {
                    assertThat(NestedExceptionUtils.getMostSpecificCause(failure))
                            .isInstanceOfAny(RateLimitExceededException.class, ArithmeticException.class);
                    pause(1);
                }
            }
            return null;
        });
        Tests.until(() -> held() == 0 && gauge.now.get() == 0);
        assertThat(gauge.most).hasValue(MAX);
        assertThat(gauge.entered).hasValueGreaterThan(10 * MAX);
    }

    private void callSomehow(Calls calls, Random random, Gauge gauge) {
        boolean fails = random.nextInt(4) == 0;
        int millis = random.nextInt(3);
        Supplier<String> body = () -> {
            pause(millis);
            gauge.leave();
            if (fails) {
                throw new ArithmeticException();
            }
            return "done";
        };
        Supplier<Flux<String>> endless = () -> Flux.using(() -> gauge.enter(), _ -> Work.endless(), _ -> gauge.leave());
        switch (random.nextInt(7)) {
            case 0 -> calls.blocking(key, () -> gauge.enter(body).get());
            case 1 ->
                calls.future(key, () -> CompletableFuture.supplyAsync(gauge.enter(body)))
                        .join();
            case 2 ->
                calls.mono(key, () -> Mono.fromFuture(CompletableFuture.supplyAsync(gauge.enter(body))))
                        .block();
            case 3 ->
                calls.flux(key, () -> Flux.just("first").concatWith(Mono.fromSupplier(gauge.enter(body))))
                        .blockLast();
            case 4 -> calls.flux(key, endless).blockFirst();
            case 5 -> {
                Disposable call = calls.flux(key, endless).subscribe(_ -> {}, _ -> {});
                pause(millis);
                call.dispose();
            }
            default -> {
                CompletableFuture<String> call =
                        calls.future(key, () -> endless.get().last().toFuture());
                pause(millis);
                call.cancel(true);
            }
        }
    }

    private void holdsUntilTheEnd(App app, String path) {
        for (boolean fails : List.of(false, true)) {
            Work next = new Work(new CompletableFuture<>(), new CompletableFuture<>());
            WORK.put(key, next);
            CompletableFuture<?> response =
                    CompletableFuture.runAsync(() -> catchThrowable(() -> app.get(path + "?key=" + key)));
            Tests.until(next.started::isDone);
            assertThat(held()).isOne();
            if (fails) {
                next.end.completeExceptionally(new ResponseStatusException(HttpStatus.BAD_GATEWAY));
            } else {
                next.end.complete("done");
            }
            response.join();
            Tests.until(() -> held() == 0);
        }
    }

    private long held() {
        return MAX - mvc.limiter().peek("slots", key).remaining();
    }

    private static void pause(int millis) {
        LockSupport.parkNanos(millis * 1_000_000L);
    }

    private static final class Gauge {
        final AtomicInteger now = new AtomicInteger();
        final AtomicInteger most = new AtomicInteger();
        final AtomicInteger entered = new AtomicInteger();

        int enter() {
            entered.incrementAndGet();
            return most.accumulateAndGet(now.incrementAndGet(), Math::max);
        }

        <T> T enter(T work) {
            enter();
            return work;
        }

        void leave() {
            now.decrementAndGet();
        }
    }
}
