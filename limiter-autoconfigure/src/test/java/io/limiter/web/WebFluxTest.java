package io.limiter.web;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Charge;
import io.limiter.Decision;
import io.limiter.RateLimited;
import io.limiter.support.App;
import io.limiter.support.FaultProxy;
import io.limiter.support.OnNetty;
import io.limiter.support.SharedRedis;
import io.limiter.support.Tests;
import java.io.IOException;
import java.net.Socket;
import java.security.Principal;
import java.util.List;
import java.util.Scanner;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.core.annotation.Order;
import org.springframework.http.MediaType;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.RouterFunctions;
import org.springframework.web.reactive.function.server.ServerResponse;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;

class WebFluxTest extends HttpContract {

    @Import(OnNetty.class)
    static class Setup {
        final AtomicInteger arrived = new AtomicInteger();

        @Bean
        @Order(0)
        WebFilter userFromHeader() {
            return (exchange, chain) -> {
                arrived.incrementAndGet();
                Mono<Principal> user = Mono.justOrEmpty(
                                exchange.getRequest().getHeaders().getFirst("X-User"))
                        .map(name -> () -> name);
                return chain.filter(exchange.mutate().principal(user).build());
            };
        }

        @Bean
        RouterFunction<ServerResponse> routes(Greeter greeter) {
            return RouterFunctions.route()
                    .GET("/route", _ -> greeter.greet())
                    .GET(
                            "/fn",
                            request -> greeter.login(Integer.parseInt(
                                    request.queryParam("status").orElseThrow())))
                    .GET(
                            "/fn-stream",
                            request -> greeter.streamed(
                                    request.queryParam("user").orElseThrow(),
                                    request.queryParam("fail").orElseThrow().equals("true")))
                    .build();
        }
    }

    static class Greeter {
        @RateLimited(key = "#headers['X-Api-Key']", max = 1, window = "1h")
        public Mono<ServerResponse> greet() {
            return ServerResponse.ok().bodyValue("hello");
        }

        @RateLimited(max = 1, window = "1h", charge = Charge.ON_FAILURE)
        public Mono<ServerResponse> login(int status) {
            return ServerResponse.status(status).build();
        }

        @Streamed
        public Mono<ServerResponse> streamed(String user, boolean fail) {
            return ServerResponse.ok().contentType(MediaType.TEXT_EVENT_STREAM).body(stream(fail), String.class);
        }
    }

    @Override
    App.Builder application(Class<?>... beans) {
        return App.with(beans).add(Setup.class, Greeter.class, Threads.class).full(WebApplicationType.REACTIVE);
    }

    @RestController
    static class Threads {
        @GetMapping("/thread")
        @RateLimited(max = 1000, window = "1h")
        Mono<String> thread() {
            return Mono.just(Thread.currentThread().getName());
        }
    }

    @Test
    void aCallContinuesOnItsConnectionsEventLoop() {
        assertThat(Stream.generate(() -> app.get("/thread").body()).limit(50))
                .allMatch(name -> name.startsWith("webflux-http"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"/mono", "/future", "/plain"})
    void aKeptAliveConnectionIsAnsweredEveryTime(String path) {
        assertThat(IntStream.range(0, 600)
                        .mapToObj(i -> app.get(path + "?user=kept" + i / 4, "X-Api-Key", "kept" + i / 4)
                                .statusCode()))
                .filteredOn(status -> status == 200)
                .hasSize(300);
    }

    @ParameterizedTest
    @CsvSource({"/mono, 429", "/unmapped, 404"})
    void aConnectionIsReadAgainAfterAQueuedRequestIsAnsweredAtOnce(String path, int status) throws IOException {
        String key = "queued" + path.substring(1);
        try (App own = application(Api.class)
                        .set("limiter.refusal-cache.ttl=1h")
                        .start();
                Socket socket = new Socket("127.0.0.1", own.port())) {
            assertThat(own.statuses(3, path + "?user=" + key, "X-Api-Key", key)).endsWith(status);
            String request = "GET %s?user=" + key + " HTTP/1.1\r\nHost: test\r\nX-Api-Key: " + key + "\r\n\r\n";
            socket.setSoTimeout(10_000);
            Scanner answers = new Scanner(socket.getInputStream(), US_ASCII);
            Supplier<String> next = () -> answers.findWithinHorizon("HTTP/1.1 \\d{3}", 0);

            socket.getOutputStream().write((request.formatted("/thread") + request.formatted(path)).getBytes(US_ASCII));
            assertThat(Stream.generate(next).limit(2)).containsExactly("HTTP/1.1 200", "HTTP/1.1 " + status);
            socket.getOutputStream().write(request.formatted("/thread").getBytes(US_ASCII));
            assertThat(next.get()).isEqualTo("HTTP/1.1 200");
        }
    }

    @Test
    void callsThatWaitForRedisHoldNoEventLoop() throws IOException {
        try (FaultProxy proxy = new FaultProxy(SharedRedis.ADDRESS);
                App own = application(Api.class)
                        .redis(proxy.port())
                        .set("limiter.timeout=5m")
                        .start()) {
            own.get("/thread");
            FaultProxy.Trap hold = proxy.at("EVAL|EVALSHA", FaultProxy.Fault.HOLD);
            int calls = 6 * Math.max(4, Runtime.getRuntime().availableProcessors());
            List<String> paths = List.of("/mono", "/flux", "/future");
            AtomicInteger arrived = own.bean(Setup.class).arrived;
            int before = arrived.get();
            CompletableFuture<List<Integer>> waiting = CompletableFuture.supplyAsync(() -> Tests.race(
                    calls, i -> own.get(paths.get(i % 3), "X-Api-Key", "k" + i).statusCode()));
            Tests.until(() -> arrived.get() == before + calls);
            assertThat(own.get("/unmapped").statusCode()).isEqualTo(404);
            assertThat(waiting).isNotDone();
            hold.release();
            assertThat(waiting.join()).containsOnly(200);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"/mono", "/future", "/plain"})
    void aWaiterWhoDisconnectsGivesUpItsPlace(String path) {
        String limit = "api-" + path.substring(1);
        try (App own = application(Api.class)
                .set("limiter.limits." + limit + ".max-wait=90m", "limiter.limits." + limit + ".max=1")
                .start()) {
            own.get(path + "?user=u", "X-Api-Key", "u");
            // Only one call can be served in time, so a second is refused at once for as long as the first waits.
            Callable<Boolean> placeIsTaken = () -> {
                CompletableFuture<Decision> probe = own.limiter().tryAcquireAsync(limit, "u");
                return !probe.cancel(false) && probe.join().retryAfter().toMinutes() > 90;
            };
            Tests.until(() -> {
                try (Socket socket = new Socket("127.0.0.1", own.port())) {
                    socket.getOutputStream()
                            .write(("GET " + path + "?user=u HTTP/1.1\r\nHost: test\r\nX-Api-Key: u\r\n\r\n")
                                    .getBytes(US_ASCII));
                    Tests.until(() -> socket.getInputStream().available() > 0 || placeIsTaken.call());
                    return socket.getInputStream().available() == 0;
                }
            });
            Tests.until(() -> !placeIsTaken.call());
        }
    }

    @Test
    void aFunctionalRouteGetsTheSameAnswers() {
        assertThat(Stream.of("a", "a", "b")
                        .map(key -> app.get("/route", "X-Api-Key", key).statusCode()))
                .containsExactly(200, 429, 200);
        assertThat(header(app.get("/route", "X-Api-Key", "a"), "Retry-After")).isNotNull();
    }

    @ParameterizedTest
    @CsvSource({"none, false", "none, true", "framework, false", "framework, true", "native, false", "native, true"})
    void noClientChoosesItsOwnKey(String strategy, boolean behindProxy) {
        assertOneKey(application(Api.class), strategy, behindProxy);
    }
}
