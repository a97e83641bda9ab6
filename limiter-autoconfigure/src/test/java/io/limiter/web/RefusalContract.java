package io.limiter.web;

import static io.limiter.web.HttpContract.header;
import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Decision;
import io.limiter.DecisionListener;
import io.limiter.RateLimitExceededException;
import io.limiter.RateLimited;
import io.limiter.support.App;
import io.limiter.support.Tests;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.MessageSource;
import org.springframework.context.annotation.Bean;
import org.springframework.context.support.StaticMessageSource;
import org.springframework.core.annotation.Order;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.retry.annotation.EnableRetry;
import org.springframework.retry.annotation.Recover;
import org.springframework.retry.annotation.Retryable;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.cors.CorsConfiguration;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.server.ResponseStatusException;
import reactor.core.publisher.Mono;

/**
 * How refusals fit an application with Spring Security, CORS, messages and an error page, on both web stacks. Its
 * subclasses give it a filter ahead of all others, which calls {@link Gate} for {@code /filtered}. Spring Security
 * guards all but {@code /open/**}, and allows {@link #SHOP} under {@code /secured/**}. The web stack itself allows
 * {@link #BLOG} under {@code /open/**}.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class RefusalContract {

    static final String SHOP = "http://shop.example";
    static final String BLOG = "http://blog.example";
    static final String BROWSER = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8";

    App app;

    /** The same application, with a handler of its own for refusals behind the catch-all. */
    App enveloped;

    abstract App.Builder application(Class<?>... beans);

    static CorsConfiguration allowing(String origin) {
        CorsConfiguration cors = new CorsConfiguration();
        cors.addAllowedOrigin(origin);
        cors.addExposedHeader("X-Own");
        return cors;
    }

    static class Gate {
        @RateLimited(name = "gate", key = "#clientIp", max = 0, window = "1h", message = "{slow}")
        public String pass() {
            return "passed";
        }

        @RateLimited(name = "gate-later", key = "#clientIp", max = 0, window = "1h", message = "{slow}")
        public Mono<String> passLater() {
            return Mono.just("passed");
        }

        @RateLimited(name = "provider", max = 1, window = "1h")
        public String provider() {
            return "provided";
        }
    }

    static class Caller {
        @Autowired
        Gate gate;

        @Retryable(retryFor = IOException.class)
        public String call() {
            return gate.pass();
        }

        @Recover
        public String recover(IOException unrelated) {
            return "recovered";
        }
    }

    static class SoldOut extends RuntimeException {
        private static final long serialVersionUID = 1;

        SoldOut(Throwable cause) {
            super(cause);
        }
    }

    @RestController
    @RequestMapping("/open")
    static class Api {
        @Autowired
        Caller caller;

        @Autowired
        Gate gate;

        @GetMapping("/plain")
        @RateLimited(name = "plain", key = "#user", max = 1, window = "1h", message = "{slow}")
        String plain(@RequestParam String user) {
            return "ok";
        }

        @GetMapping("/mono")
        @RateLimited(name = "mono", key = "#user", max = 1, window = "1h", message = "{slow}")
        Mono<String> mono(@RequestParam String user) {
            return Mono.just("ok");
        }

        @GetMapping("/unknown-code")
        @RateLimited(max = 0, window = "1h", message = "{no.such.code}")
        String unknownCode() {
            return "ok";
        }

        @GetMapping("/retried")
        @RateLimited(max = 100, window = "1h")
        String retried() {
            return caller.call();
        }

        @GetMapping("/wrapped")
        Mono<String> wrapped(@RequestParam String in) {
            return gate.passLater().onErrorMap(refusal -> switch (in) {
                case "own" -> new SoldOut(refusal);
                case "status" -> new ResponseStatusException(HttpStatus.GONE, "gone", refusal);
                default -> new IllegalStateException(new IOException(refusal));
            });
        }

        @GetMapping("/provided")
        @RateLimited(name = "tenant", max = 100, window = "1h")
        String provided() {
            return gate.provider();
        }

        @GetMapping("/path")
        String path(@RequestParam String user) {
            return "ok";
        }
    }

    @RestControllerAdvice
    @Order(1)
    static class Advice {
        @ExceptionHandler
        ResponseEntity<String> soldOut(SoldOut failure) {
            return ResponseEntity.status(409).body("sold out");
        }

        @ExceptionHandler
        ResponseEntity<String> any(RuntimeException failure) {
            return ResponseEntity.status(failure instanceof ResponseStatusException ? 410 : 500)
                    .body("catch-all");
        }
    }

    @RestControllerAdvice
    @Order(2)
    static class Envelope {
        @ExceptionHandler
        Map<String, String> refused(RateLimitExceededException refusal, Locale locale) {
            return Map.of("error", refusal.getMessage() + " " + locale.getLanguage());
        }
    }

    /** As a handler is written that does not count on the limiter's status and headers. */
    @RestControllerAdvice
    @Order(0)
    static class Complete {
        @ExceptionHandler
        ResponseEntity<String> refused(RateLimitExceededException refusal, HandlerMethod handler) {
            return ResponseEntity.status(429)
                    .header("X-Handler", handler.getMethod().getName())
                    .header("Retry-After", "7")
                    .body(refusal.getMessage());
        }
    }

    @EnableRetry
    static class Setup implements ObservationHandler<Observation.Context> {
        final Queue<String> observed = new ConcurrentLinkedQueue<>();

        @Bean
        MessageSource messageSource() {
            StaticMessageSource messages = new StaticMessageSource();
            messages.addMessage("slow", Locale.ENGLISH, "Slow down");
            messages.addMessage("slow", Locale.FRENCH, "C'est déjà trop");
            return messages;
        }

        @Override
        public boolean supportsContext(Observation.Context context) {
            return true;
        }

        @Override
        public void onStop(Observation.Context context) {
            if ("http.server.requests".equals(context.getName())) {
                observed.add(context.getLowCardinalityKeyValue("status").getValue() + " "
                        + context.getHighCardinalityKeyValues());
            }
        }
    }

    App start(Class<?>... more) {
        return application(Api.class, Gate.class, Caller.class, Advice.class, Setup.class, Keys.class)
                .add(more)
                .set(
                        "spring.web.resources.static-locations=classpath:/refusals/",
                        "limiter.limits.provider.outbound=true",
                        "limiter.limits.path.paths=/open/path,/secured/path",
                        "limiter.limits.path.key=#params['user']",
                        "limiter.limits.path.message={slow}",
                        "limiter.limits.path.max=1",
                        "limiter.limits.path.window=1h")
                .start();
    }

    @BeforeAll
    void startBoth() {
        app = start();
        enveloped = start(Envelope.class);
    }

    @AfterAll
    void stopBoth() {
        app.close();
        enveloped.close();
    }

    /** The second call of a new user. */
    static HttpResponse<String> refusal(App app, String path, String... headers) {
        String url = path + (path.contains("?") ? "&" : "?") + "user=" + UUID.randomUUID();
        app.get(url, headers);
        return app.get(url, headers);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"/open/plain", "/open/mono", "/open/path", "/filtered", "/open/retried", "/open/wrapped?in=any"})
    void whereverItHappensItIsA429InTheRequestsLanguage(String path) {
        HttpResponse<String> refused = refusal(app, path, "Accept-Language", "fr");
        assertThat(refused.statusCode()).isEqualTo(429);
        assertThat(header(refused, "Content-Type")).isEqualTo("application/problem+json");
        assertThat(header(refused, "X-RateLimit-Remaining")).isEqualTo("0");
        assertThat(refused.body()).contains("\"status\":429", "C'est d");
        assertThat(refusal(app, path, "Accept-Language", "en").body()).contains("\"detail\":\"Slow down\"");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"/open/plain", "/open/mono", "/open/path", "/filtered", "/open/retried", "/open/wrapped?in=any"})
    void theApplicationsHandlerChoosesTheBodyAndTheLimiterSetsTheRest(String path) {
        HttpResponse<String> refused = refusal(enveloped, path, "Accept-Language", "fr");
        assertThat(refused.statusCode()).isEqualTo(429);
        assertThat(refused.body()).isEqualTo("{\"error\":\"C'est déjà trop fr\"}");
        assertThat(header(refused, "X-RateLimit-Remaining")).isEqualTo("0");
    }

    @Test
    void aHandlerThatSetsEverythingItselfIsNotDoubledAndAnOutboundRefusalStaysA503() {
        assertThat(header(refusal(enveloped, "/open/path"), "Retry-After")).matches("3\\d{3}");
        try (App own = start(Complete.class)) {
            for (String path : List.of("/open/plain", "/open/mono", "/open/path")) {
                assertThat(refusal(own, path, "Accept-Language", "en"))
                        .extracting(
                                HttpResponse::statusCode,
                                HttpResponse::body,
                                r -> header(r, "Retry-After"),
                                r -> header(r, "X-RateLimit-Limit"))
                        .containsExactly(429, "Slow down", "7", "1");
            }
            assertThat(header(refusal(own, "/open/mono"), "X-Handler")).isEqualTo("mono");
            assertThat(own.statuses(2, "/open/provided")).containsExactly(200, 503);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"/open/plain", "/open/mono", "/open/path", "/secured/path", "/filtered"})
    void aBrowserGetsTheErrorPageThoughItIsNotLoggedIn(String path) {
        HttpResponse<String> refused = refusal(app, path, "Accept", BROWSER);
        assertThat(refused.statusCode()).isEqualTo(429);
        assertThat(refused.body()).isEqualTo("<h1>Slow down</h1>\n");
        assertThat(header(refused, "Content-Type")).startsWith("text/html");
        assertThat(header(refused, "X-RateLimit-Remaining")).isEqualTo("0");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"application/json, text/html", "text/html;q=0.5, */*", "text/html;q=0", "text/html;q=high", "*/*"
            })
    void aClientThatDoesNotPreferHtmlGetsJson(String accept) {
        assertThat(refusal(app, "/open/path", "Accept", accept).body()).contains("\"status\":429");
    }

    @Test
    void aCodeThatIsMissingGivesTheDefaultText() {
        assertThat(app.get("/open/unknown-code").body()).contains("\"status\":429", "Too many requests.");
    }

    @ParameterizedTest
    @CsvSource({"own, 409", "status, 410"})
    void anExceptionThatTheApplicationGaveAMeaningKeepsIt(String wrapper, int status) {
        assertThat(app.get("/open/wrapped?in=" + wrapper).statusCode()).isEqualTo(status);
    }

    @ParameterizedTest
    @CsvSource({"/open/plain," + BLOG, "/open/mono," + BLOG, "/open/path," + BLOG, "/secured/path," + SHOP})
    void anAllowedOriginCanReadTheRefusalAndItsHeaders(String path, String origin) {
        for (App either : List.of(app, enveloped)) {
            HttpResponse<String> refused = refusal(either, path, "Origin", origin);
            assertThat(refused.statusCode()).isEqualTo(429);
            assertThat(header(refused, "Access-Control-Allow-Origin")).isEqualTo(origin);
            assertThat(header(refused, "Access-Control-Expose-Headers").split(", "))
                    .containsExactlyInAnyOrder(
                            "X-Own", "Retry-After", "X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset");
        }
    }

    @ParameterizedTest
    @CsvSource({"/open/path," + SHOP, "/secured/path," + BLOG})
    void anotherOriginGetsThe429AndCannotReadIt(String path, String origin) {
        HttpResponse<String> refused = refusal(app, path, "Origin", origin);
        assertThat(refused.statusCode()).isEqualTo(429);
        assertThat(refused.body()).startsWith("{\"type\"");
        assertThat(refused.headers().map().keySet()).noneMatch(name -> name.startsWith("access-control"));
    }

    @Test
    void anOutboundRefusalIsA503AndItsCountsAreNeverShown() {
        assertThat(header(app.get("/open/provided"), "X-RateLimit-Limit")).isEqualTo("100");
        HttpResponse<String> refused = app.get("/open/provided");
        assertThat(refused.statusCode()).isEqualTo(503);
        assertThat(refused.body()).contains("\"status\":503");
        assertThat(header(refused, "Retry-After")).matches("3\\d{3}");
        assertThat(header(refused, "X-RateLimit-Limit")).isEqualTo("100");
    }

    @ParameterizedTest
    @CsvSource({"/open/plain, plain", "/open/mono, mono", "/open/path, path"})
    void theRequestsObservationNamesTheRefusingLimit(String path, String limit) {
        Queue<String> observed = app.bean(Setup.class).observed;
        observed.clear();
        refusal(app, path);
        Tests.until(() -> observed.stream().anyMatch(seen -> seen.matches("429 .*limiter.limit=" + limit + ".*")));
        assertThat(observed).filteredOn(seen -> seen.startsWith("200")).noneMatch(seen -> seen.contains("limiter"));
    }

    @Test
    void aFirstFiltersCallKnowsTheClient() {
        app.get("/filtered");
        assertThat(app.bean(Keys.class).seen).containsOnly("127.0.0.1");
    }

    static class Keys implements DecisionListener {
        final Set<String> seen = ConcurrentHashMap.newKeySet();

        @Override
        public void onDecision(Decision decision) {
            if (decision.limit().name().startsWith("gate")) {
                seen.add(decision.key());
            }
        }
    }
}
