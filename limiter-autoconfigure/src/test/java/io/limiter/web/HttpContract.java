package io.limiter.web;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Acquisition;
import io.limiter.Charge;
import io.limiter.PermitRequest;
import io.limiter.RateLimit;
import io.limiter.RateLimitExceededException;
import io.limiter.RateLimited;
import io.limiter.support.App;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import java.net.http.HttpResponse;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.core.annotation.Order;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.CrossOrigin;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** What both web stacks answer, through a real server, to the same controllers. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class HttpContract extends OutcomeContract {

    abstract App.Builder application(Class<?>... beans);

    @RestController
    @CrossOrigin
    static class Api {
        @GetMapping("/plain")
        @RateLimited(key = "#user", max = 2, window = "1h", message = "Say \"when\"")
        String plain(@RequestParam String user) {
            return "ok";
        }

        @GetMapping("/mono")
        @RateLimited(key = "#headers['X-Api-Key']", max = 2, window = "1h")
        Mono<String> mono() {
            return Mono.just("ok");
        }

        @GetMapping("/flux")
        @RateLimited(key = "#headers['X-Api-Key']", max = 2, window = "1h")
        Flux<Integer> flux() {
            return Flux.range(1, 3);
        }

        @GetMapping("/future")
        @RateLimited(key = "#headers['X-Api-Key']", max = 2, window = "1h")
        CompletableFuture<String> future() {
            return CompletableFuture.completedFuture("ok");
        }

        @PostMapping("/body")
        @RateLimited(key = "{#headers['X-Api-Key'], #body.length()}", max = 1, window = "1h")
        String body(@RequestBody String body) {
            return String.valueOf(Schedulers.isInNonBlockingThread());
        }

        @GetMapping("/ip")
        @RateLimited(key = "#clientIp", max = 2, window = "1h")
        Mono<String> ip() {
            return Mono.just("ok");
        }

        @GetMapping("/me")
        @RateLimited(name = "me", key = "#principalName", max = 1, window = "1h")
        Mono<String> me() {
            return Mono.just("ok");
        }

        @GetMapping("/closed")
        @RateLimited(max = 0, window = "1h")
        String closed() {
            return "ok";
        }

        @GetMapping("/soon")
        @RateLimited(max = 1, window = "1200ms")
        String soon() {
            return "ok";
        }

        @GetMapping("/stacked")
        @RateLimited(name = "hour", max = 50, window = "1h")
        @RateLimited(name = "minute", max = 2, window = "1m")
        String stacked() {
            return "ok";
        }

        @GetMapping("/export")
        @RateLimited(name = "export", strategy = "concurrency", max = 1)
        String export() {
            return "ok";
        }

        @GetMapping("/vast")
        @RateLimited(name = "vast", max = RateLimit.MOST_PERMITS, window = "1h")
        String vast() {
            return "ok";
        }

        @GetMapping("/login")
        @RateLimited(key = "#user", max = 2, window = "1h", charge = Charge.ON_FAILURE)
        ResponseEntity<String> login(@RequestParam String user, @RequestParam int status) {
            return ResponseEntity.status(status).body("done");
        }

        @GetMapping("/declared")
        @ResponseStatus(HttpStatus.UNAUTHORIZED)
        @RateLimited(max = 1, window = "1h", charge = Charge.ON_FAILURE)
        Mono<String> declared() {
            return Mono.just("no");
        }

        @GetMapping("/sale")
        @RateLimited(max = 9, window = "1h", charge = Charge.ON_SUCCESS)
        Mono<String> sale() {
            return Mono.just("sold");
        }
    }

    @RestController
    @RateLimited(key = "everything", max = 1, window = "1h")
    static class WithOwnCatchAll {
        @GetMapping("/own")
        public String own() {
            return "ok";
        }

        @ExceptionHandler(RuntimeException.class)
        public ResponseEntity<String> any() {
            return ResponseEntity.internalServerError().body("local catch-all");
        }
    }

    @RestControllerAdvice
    @Order(1)
    static class CatchAll {
        @ExceptionHandler(Exception.class)
        ResponseEntity<String> any() {
            return ResponseEntity.internalServerError().body("catch-all");
        }
    }

    @RestControllerAdvice
    @Order(2)
    static class Specific {
        @ExceptionHandler
        ResponseEntity<String> refused(RateLimitExceededException refusal) {
            return ResponseEntity.status(418).body("max " + refusal.decision().max());
        }
    }

    @BeforeAll
    void start() {
        app = application(Api.class, Endings.class, WithOwnCatchAll.class, CatchAll.class)
                .start();
    }

    @AfterAll
    void stop() {
        app.close();
    }

    static String header(HttpResponse<String> response, String name) {
        assertThat(response.headers().allValues(name)).hasSizeLessThan(2);
        return response.headers().firstValue(name).orElse(null);
    }

    @Test
    void aRefusalIsA429WithItsHeadersAndAProblemThatHidesTheKey() {
        HttpResponse<String> first = app.get("/plain?user=secret");
        assertThat(List.of(header(first, "X-RateLimit-Limit"), header(first, "X-RateLimit-Remaining")))
                .containsExactly("2", "1");
        assertThat(Long.parseLong(header(first, "X-RateLimit-Reset"))
                        - Instant.now().getEpochSecond())
                .isBetween(3500L, 3601L);
        assertThat(header(first, "Retry-After")).isNull();
        app.get("/plain?user=secret");

        HttpResponse<String> refused = app.get("/plain?user=secret", "Accept", "text/csv");
        assertThat(refused.statusCode()).isEqualTo(429);
        assertThat(header(refused, "Content-Type")).isEqualTo("application/problem+json");
        assertThat(header(refused, "X-RateLimit-Remaining")).isEqualTo("0");
        assertThat(Long.parseLong(header(refused, "Retry-After"))).isBetween(3500L, 3600L);
        assertThat(refused.body())
                .isEqualTo(
                        "{\"type\":\"about:blank\",\"title\":\"Too Many Requests\",\"status\":429,\"detail\":\"Say \\\"when\\\"\"}");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/mono", "/flux", "/future"})
    void asynchronousHandlersSeeTheRequestAndAnswerAlike(String path) {
        assertThat(header(app.get(path, "x-api-key", "a"), "X-RateLimit-Remaining"))
                .isEqualTo("1");
        assertThat(app.statuses(2, path, "X-API-KEY", "a")).containsExactly(200, 429);
        assertThat(header(app.get(path, "x-api-key", "a"), "Retry-After")).isNotNull();
        assertThat(app.statuses(1, path, "x-api-key", "b")).containsExactly(200);
    }

    @Test
    void aHandlerThatWaitsForItsBodyStillHasItsRequestAndNoEventLoop() {
        String body = "x".repeat(200_000);
        assertThat(Stream.of("a", "a", "b")
                        .map(key -> app.send("POST", "/body", body, "X-Api-Key", key))
                        .map(r -> r.statusCode() == 200 ? r.body() : "" + r.statusCode()))
                .containsExactly("false", "429", "false");
    }

    @Test
    void thePrincipalIsAKeyAndAnonymousCallersShareOne() {
        assertThat(Stream.of("ann", "bob", "ann")
                        .map(user -> app.get("/me", "X-User", user).statusCode()))
                .containsExactly(200, 200, 429);
        assertThat(app.statuses(2, "/me")).containsExactly(200, 429);
        assertThat(app.limiter().peek("me", "ann").allowed()).isFalse();
    }

    @Test
    void retryAfterIsAbsentWhenWaitingCannotHelpAndEnoughWhenItCan() {
        assertThat(app.get("/closed"))
                .extracting(HttpResponse::statusCode, r -> header(r, "Retry-After"))
                .containsExactly(429, null);
        HttpResponse<String> refused = Stream.generate(() -> app.get("/soon"))
                .filter(r -> r.statusCode() == 429)
                .findFirst()
                .orElseThrow();
        Tests.untilClock(System.currentTimeMillis() + 1000 * Long.parseLong(header(refused, "Retry-After")));
        assertThat(app.get("/soon").statusCode()).isEqualTo(200);
    }

    @Test
    void theTightestLimitIsShown() {
        assertThat(header(app.get("/stacked"), "X-RateLimit-Limit")).isEqualTo("2");
    }

    @Test
    void anErrorStatusIsAFailureAndSuchALimitKeepsItsCountsPrivate() {
        assertThat(app.statuses(5, "/login?user=a&status=200")).containsOnly(200);
        assertThat(app.statuses(3, "/login?user=a&status=401")).containsExactly(401, 401, 429);
        assertThat(app.statuses(2, "/declared")).containsExactly(401, 429);
        HttpResponse<String> refused = app.get("/login?user=a&status=200");
        assertThat(header(refused, "X-RateLimit-Limit")).isNull();
        assertThat(header(refused, "Retry-After")).isNotNull();
    }

    @Test
    void aPreflightIsNotCounted() {
        for (int i = 0; i < 5; i++) {
            assertThat(app.send(
                                    "OPTIONS",
                                    "/plain?user=cors",
                                    null,
                                    "Origin",
                                    "http://shop.example",
                                    "Access-Control-Request-Method",
                                    "GET")
                            .statusCode())
                    .isEqualTo(200);
        }
        assertThat(app.statuses(3, "/plain?user=cors")).containsExactly(200, 200, 429);
    }

    @Test
    void aControllersOwnCatchAllDoesNotEatTheRefusal() {
        assertThat(app.statuses(2, "/own")).containsExactly(200, 429);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aHandlerForTheExceptionWinsEvenBehindACatchAll(boolean catchAll) {
        App.Builder builder = application(Api.class, Specific.class);
        try (App own = (catchAll ? builder.add(CatchAll.class) : builder).start()) {
            assertThat(own.get("/closed"))
                    .extracting(HttpResponse::statusCode, HttpResponse::body)
                    .containsExactly(418, "max 0");
            assertThat(own.statuses(3, "/mono")).containsExactly(200, 200, 418);
        }
    }

    @Test
    void withNoHandlersTheIetfStyleNamesEveryPolicy() {
        try (App own = application(Api.class).set("limiter.http.headers=ietf").start()) {
            HttpResponse<String> response = own.get("/stacked");
            assertThat(header(response, "RateLimit-Policy")).isEqualTo("\"minute\";q=2;w=60, \"hour\";q=50;w=3600");
            assertThat(header(response, "RateLimit")).isEqualTo("\"minute\";r=1;t=60;a=1;w=60");
            assertThat(header(response, "X-RateLimit-Limit")).isNull();
            assertThat(own.statuses(2, "/stacked")).containsExactly(200, 429);
            assertThat(header(own.get("/vast"), "RateLimit-Policy")).isEqualTo("\"vast\";q=999999999999999;w=3600");

            assertThat(own.get("/export"))
                    .extracting(r -> header(r, "RateLimit-Policy"), r -> header(r, "RateLimit"))
                    .containsExactly("\"export\";q=1;qu=\"concurrent-requests\"", "\"export\";r=0;a=0");
            try (Acquisition running = own.limiter().acquire(PermitRequest.of("export", ""))) {
                running.orThrow();
                HttpResponse<String> refused = own.get("/export");
                String wait = header(refused, "Retry-After");
                assertThat(header(refused, "RateLimit")).isEqualTo("\"export\";r=0;t=" + wait + ";a=0;w=" + wait);
            }
        }
    }

    @Test
    void aDeniedOutageIsA503AndHealthStaysUp() {
        try (App own = application(Api.class, CatchAll.class)
                .redis(RedisProcess.freePort())
                .set(
                        "management.health.redis.enabled=false",
                        "management.endpoint.health.show-details=always",
                        "limiter.http.headers=none")
                .start()) {
            HttpResponse<String> denied = own.get("/sale");
            assertThat(List.of(denied.statusCode(), header(denied, "Retry-After")))
                    .containsExactly(503, "1");
            assertThat(denied.body()).contains("\"status\":503").doesNotContain("127.0.0.1");
            assertThat(own.statuses(3, "/plain?user=a")).containsExactly(200, 200, 429);
            assertThat(header(own.get("/plain?user=b"), "X-RateLimit-Limit")).isNull();
            assertThat(own.get("/actuator/health").body())
                    .startsWith("{\"status\":\"UP\"")
                    .contains("\"limiter\":{\"status\":\"DEGRADED\"");
        }
    }

    /** The client changes the leftmost entry on each call; the proxy, where there is one, appends the real address. */
    void assertOneKey(App.Builder builder, String strategy, boolean behindProxy) {
        try (App own = builder.set(
                        "server.forward-headers-strategy=" + strategy,
                        "limiter.trusted-proxies=" + (behindProxy ? "127.0.0.1" : ""))
                .start()) {
            assertThat(IntStream.range(1, 5)
                            .mapToObj(i -> own.get(
                                            "/ip",
                                            "X-Forwarded-For",
                                            "198.51.100." + i + (behindProxy ? ", 203.0.113.7" : ""),
                                            "Forwarded",
                                            "for=192.0.2." + i)
                                    .statusCode()))
                    .containsExactly(200, 200, 429, 429);
            assertThat(own.keys("api-ip"))
                    .singleElement()
                    .asString()
                    .endsWith(behindProxy ? "{203.0.113.7}" : "{127.0.0.1}");
        }
    }

    /** The private hop is the client here. Tomcat by itself would look past it, at what that client wrote. */
    @ParameterizedTest
    @CsvSource({"'', 127.0.0.1, 1", "127.0.0.1, 10.1.1.1, 0"})
    void onKubernetesOnlyADeclaredProxyIsBelieved(String proxies, String client, int faults) {
        try (App own = application(Api.class)
                .source(new SystemEnvironmentPropertySource(
                        StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME,
                        Map.of("KUBERNETES_SERVICE_HOST", "127.0.0.1", "KUBERNETES_SERVICE_PORT", "1")))
                .set("limiter.trusted-proxies=" + proxies)
                .start()) {
            assertThat(IntStream.range(1, 5)
                            .mapToObj(i -> own.get("/ip", "X-Forwarded-For", "198.51.100." + i + ", 10.1.1.1")
                                    .statusCode()))
                    .containsExactly(200, 200, 429, 429);
            assertThat(own.keys("api-ip")).singleElement().asString().endsWith("{" + client + "}");
            assertThat(own.faults()).hasSize(faults);
        }
    }

    /** Boot adds Tomcat's valve for each of these too. */
    @ParameterizedTest
    @CsvSource({"protocol-header=X-Forwarded-Proto", "remote-ip-header=X-Forwarded-For"})
    void namingAHeaderForTomcatDeclaresNoProxy(String setting) {
        try (App own =
                application(Api.class).set("server.tomcat.remoteip." + setting).start()) {
            assertThat(IntStream.range(1, 5)
                            .mapToObj(i -> own.get("/ip", "X-Forwarded-For", "198.51.100." + i)
                                    .statusCode()))
                    .containsExactly(200, 200, 429, 429);
        }
    }

    @Test
    void theEndpointListsInspectsAndResetsOnlyWhenAllowedTo() {
        assertThat(app.get("/actuator/ratelimits").statusCode())
                .as("not exposed")
                .isNotEqualTo(200);
        try (App readOnly = application(Api.class)
                        .set("management.endpoints.web.exposure.include=ratelimits")
                        .start();
                App writable = readOnly.twin("management.endpoint.ratelimits.access=unrestricted")) {
            assertThat(readOnly.get("/actuator/ratelimits").body())
                    .contains(
                            "\"name\":\"api-sale\",\"max\":9,\"window\":\"1h\"", "\"onOutage\":\"DENY\"", "Api.sale()");
            readOnly.send("POST", "/body", "abc", "X-Api-Key", "a,b");
            String key = "/actuator/ratelimits/api-body?key=a,b&key=3";
            assertThat(readOnly.get(key).body()).contains("\"allowed\":false", "\"remaining\":0");
            assertThat(readOnly.send("DELETE", key, null).statusCode()).isEqualTo(405);
            assertThat(writable.send("DELETE", key, null).statusCode()).isEqualTo(204);
            assertThat(readOnly.get(key).body()).contains("\"remaining\":1");
            assertThat(readOnly.get("/actuator/ratelimits/hour").body()).contains("\"remaining\":50");
            assertThat(readOnly.get("/actuator/ratelimits/nope").statusCode()).isEqualTo(404);
        }
    }
}
