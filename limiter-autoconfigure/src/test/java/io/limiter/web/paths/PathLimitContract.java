package io.limiter.web.paths;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.limits.LimitCatalog;
import io.limiter.support.App;
import io.limiter.support.Tests;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.web.cors.CorsConfiguration;
import reactor.core.publisher.Sinks;

/** What path limits do on both web stacks, through a real server. */
@ExtendWith(OutputCaptureExtension.class)
abstract class PathLimitContract extends LoginContract {

    private static final String SHOP = "http://shop.example";

    /** An application without Spring Security, whose only CORS settings are a filter bean's {@link #allowingShop}. */
    abstract App.Builder withCorsFilter();

    static CorsConfiguration allowingShop() {
        CorsConfiguration cors = new CorsConfiguration();
        cors.addAllowedOrigin(SHOP);
        return cors;
    }

    @Test
    void aRefusalHasItsHeadersItsMessageAndItsMetric() {
        String client = newClient();
        assertThat(app.get("/t/message", FROM, client).headers().firstValue("X-RateLimit-Remaining"))
                .hasValue("0");
        HttpResponse<String> refused = app.get("/t/message", FROM, client);
        assertThat(refused.statusCode()).isEqualTo(429);
        assertThat(refused.headers().firstValueAsLong("Retry-After").orElseThrow())
                .as("the penalty")
                .isGreaterThan(3600);
        assertThat(refused.body()).contains("Slow down.");
        assertThat(app.bean(MeterRegistry.class)
                        .get("limiter.decisions")
                        .tags("limit", "message", "outcome", "refused")
                        .meters())
                .hasSize(1);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "/api/a, /api/b, /api/c, /t/free | 200, 200, 429, 200",
                "/api/health, /api/health, /api/health, /api/a | 200, 200, 200, 200",
                "/missing/a, /missing/b | 404, 429",
                "/secure/flood, /secure/flood | 401, 429",
                "PUT /t/methods, PUT /t/methods, HEAD /t/methods, /t/methods | 200, 200, 200, 429",
                "/tenants/a/x, /tenants/b/x, /tenants/%61;v=1/y | 200, 200, 429",
                "/t/cost?n=%34, /t/cost?n=2&n=1, /t/cost, /t/cost | 200, 429, 200, 429",
                "/t/condition?free, /t/condition?free, /t/condition, /t/condition | 200, 200, 200, 429",
                "/t/by-path/a, /t/by-path/b, POST /t/by-path/a, /t/by-path/%61 | 200, 200, 200, 429",
                "/t/plan?plan=pro, /t/plan?plan=pro, /t/plan?plan=pro | 200, 200, 429",
                "/t/max?max=2, /t/max?max=2, /t/max?max=2 | 200, 200, 429",
                "/t/stack/in, /t/stack/in, /t/stack/in, /t/stack/out, /t/stack/out | 200, 429, 429, 200, 429",
                "/t/shadow, /t/shadow, /t/off, /t/off | 200, 200, 200, 200",
                "/t/wait, /t/wait, /t/wait | 200, 200, 200",
                "/both/in, /both/in, /both/in | 200, 200, 429",
                "/both/in, /outside, /outside | 200, 200, 429"
            })
    void requestsMeetTheLimitsThatMatchThem(String requests, String wanted) {
        assertThat(statuses(requests.split(", "))).hasToString("[" + wanted + "]");
    }

    // Spring Security's firewall would turn most of these away, so the application lets them through.
    @ParameterizedTest
    @ValueSource(
            strings = {
                "/%61pi/x",
                "/api;a=1/x",
                "/api/x/",
                "/api//x",
                "/API/x",
                "/t/../api/x",
                "/./api/x",
                "/api/health/../x",
                "/api/health/",
                "/api/HEALTH",
                "/api/%2e%2e/x",
                "/api"
            })
    void everySpellingOfAPathIsCounted(String path) {
        assertThat(statuses(path, path, "/api/x")).endsWith(429);
    }

    @ParameterizedTest
    @ValueSource(strings = {"now", "later"})
    void theChargeFollowsTheStatus(String when) {
        for (String sequence :
                List.of("on-success: 409 500 200 200", "on-failure: 200 200 401 200", "on-failure: 200 500 200")) {
            String limit = sequence.split(": ", -1)[0];
            List<String> sent = List.of(sequence.split(": ", -1)[1].split(" ", -1));
            List<Integer> statuses = statuses(sent.stream()
                    .map(status -> "/status/" + limit + "/" + when + "/" + status)
                    .toArray(String[]::new));
            assertThat(statuses.subList(0, sent.size() - 1))
                    .hasToString(sent.subList(0, sent.size() - 1).toString());
            assertThat(statuses).endsWith(429);
        }
    }

    @Test
    void aLimitOnThePrincipalRunsAfterSecurity() {
        assertThat(Stream.of("gus", "hal", "gus")
                        .map(name -> app.get("/t/principal", FROM, newClient(), "Authorization", basic(name, PASSWORD))
                                .statusCode()))
                .containsExactly(200, 200, 429);
        assertThat(statuses("/t/principal", "/t/principal")).containsExactly(200, 429);
        assertThat(statuses("/t/principal")).containsExactly(200);
    }

    @Test
    void anExemptClientPassesAndIsNotCounted() {
        assertThat(app.statuses(4, "/api/a", FROM, "198.51.100.9")).containsOnly(200);
        assertThat(app.limiter().peek("api", "198.51.100.9").remaining()).isEqualTo(2);
    }

    @Test
    void theCatalogTellsWhereALimitApplies() {
        assertThat(Stream.of("annotated-too", "admin-login", "absent").map(app.bean(LimitCatalog.class)::pathsOf))
                .containsExactly(List.of("/both/**"), List.of("logins", "/secure/admin"), List.of());
    }

    @Test
    void aPreflightIsNotCounted() {
        String client = newClient();
        app.send(
                "OPTIONS",
                "/api/a",
                null,
                FROM,
                client,
                "Origin",
                "http://a.test",
                "Access-Control-Request-Method",
                "GET");
        assertThat(app.limiter().peek("api", client).remaining()).isEqualTo(2);
    }

    @Test
    void aCostThatIsNoNumberLetsNothingThrough() {
        int runs = app.bean(Api.class).runs.get();
        assertThat(statuses("/t/cost?n=many", "/t/cost?n=-1")).containsOnly(500);
        assertThat(app.bean(Api.class).runs).hasValue(runs);
    }

    @ParameterizedTest
    @ValueSource(strings = {"complete", "error", "disconnect"})
    void aConcurrencyPermitReturnsWhenTheStreamEnds(String ending) throws IOException {
        Api api = app.bean(Api.class);
        api.events = Sinks.many().unicast().onBackpressureBuffer();
        String client = newClient();
        Supplier<Integer> another = () -> app.get("/slots/quick", FROM, client).statusCode();
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), app.port())) {
            socket.getOutputStream()
                    .write(("GET /slots/stream HTTP/1.1\r\nHost: x\r\n" + FROM + ": " + newClient() + "\r\n\r\n")
                            .getBytes(StandardCharsets.US_ASCII));
            assertThat(socket.getInputStream().readNBytes(12)).asString().isEqualTo("HTTP/1.1 200");
            assertThat(another.get()).isEqualTo(429);
            switch (ending) {
                case "complete" -> api.events.tryEmitComplete();
                case "error" -> api.events.tryEmitError(new IllegalStateException("expected"));
                default -> socket.close();
            }
            // A servlet container notices that a client has left only when it writes.
            Tests.until(() -> api.events.tryEmitNext("more") != null && another.get() == 200);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/slots/quick",
                "/status/on-success/now/409",
                "/status/on-success/later/409",
                "/status/on-success/later/500"
            })
    void permitsAreBackBeforeTheClientHasItsAnswer(String path) {
        String client = newClient();
        for (int i = 0; i < 25; i++) {
            assertThat(app.get(path, FROM, client).statusCode()).isNotEqualTo(429);
            assertThat((path.startsWith("/slots")
                                    ? app.limiter().peek("slots", "all")
                                    : app.limiter().peek("on-success", client))
                            .remaining())
                    .isOne();
        }
    }

    @Test
    void aRefreshAddsChangesAndRemovesLimitsAndExemptions() {
        live.putAll(Map.of(
                "limiter.limits.new.paths",
                "/t/new",
                "limiter.limits.new.max",
                "1",
                "limiter.limits.new.window",
                "1h"));
        refresh();
        assertThat(statuses("/t/new", "/t/new")).containsExactly(200, 429);

        live.putAll(Map.of("limiter.limits.new.paths", "/t/newer", "limiter.limits.new.key", "#params['k']"));
        refresh();
        assertThat(statuses("/t/new", "/t/new", "/t/newer?k=1", "/t/newer?k=2", "/t/newer?k=1"))
                .containsExactly(200, 200, 200, 200, 429);

        live.put("limiter.exempt", "10.0.0.0/8");
        refresh();
        assertThat(statuses("/t/newer?k=1")).containsExactly(200);

        live.clear();
        refresh();
        assertThat(statuses("/t/newer?k=1", "/missing/a", "/missing/a")).containsExactly(200, 404, 429);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "limits.api.paths=/api/{id | limits.api.paths: '/api/{id' is not a path pattern",
                "limits.api.paths=/api/{id:[} | limits.api.paths: ",
                "limits.api.paths=/api/.* | limits.api.paths: '/api/.*' is not a path pattern",
                "limits.api.exclude-paths=https://shop.test/api | limits.api.exclude-paths: ",
                "limits.api.methods=GET, POTS | limits.api.methods: 'POTS' is not an HTTP method. Did you mean POST?",
                "limits.api.key=#username | limits.api.key: The key",
                "limits.api.key=clientIp | limits.api.key: The key",
                "limits.api.cost=1 + | limits.api.cost: ",
                "limits.api.condition=@absent.test() | limits.api.condition: ",
                "limits.api.max-from=#tenant | limits.api.max-from: ",
                "limits.api.outbound=true | paths and logins are inbound",
                "limits.login.key=#principalName | limits.login uses #principalName",
                "limits.other.methods=GET | limits.other.methods would have no effect",
                "exempt=10.0.0.0/33 | limiter.exempt"
            })
    void aRefreshWithAMistakeIsRejectedWhole(String assignment, String message, CapturedOutput output) {
        live.putAll(Map.of(
                "limiter.limits.api.max",
                "50",
                "limiter.limits.missing.paths",
                "/gone",
                "limiter.exempt",
                "10.0.0.0/8"));
        live.put("limiter." + assignment.split("=", 2)[0], assignment.split("=", 2)[1]);
        try {
            refresh();
            assertThat(output).contains("rejected", message);
            assertThat(app.limiter().limit("api").max()).isEqualTo(2);
            assertThat(statuses("/missing/a", "/missing/a")).containsExactly(404, 429);
        } finally {
            live.clear();
        }
    }

    @Test
    void anUnquotedExpressionStopsStartup() {
        assertThat(application().source(yaml("""
                        limiter.limits.api:
                          paths: /api/**
                          key: #principalName
                          max: 1
                          window: 1m
                        """)).add(Accounts.class).mistake())
                .contains("limiter.limits.api.key", "Quote");
    }

    @Test
    void variablesAloneDefineALimitAndACorsFilterLetsItsOriginReadTheRefusal() {
        Map<String, Object> variables = Map.of(
                "LIMITER_LIMITS_PUBLIC_API_PATHS", "/api/**,/t/**",
                "LIMITER_LIMITS_PUBLIC_API_EXCLUDE_PATHS_0", "/api/health",
                "LIMITER_LIMITS_PUBLIC_API_METHODS", "GET",
                "LIMITER_LIMITS_PUBLIC_API_KEY", "#clientAddress",
                "LIMITER_LIMITS_PUBLIC_API_MAX", "1",
                "LIMITER_LIMITS_PUBLIC_API_WINDOW", "1h");
        try (App other = withCorsFilter()
                .add(Api.class)
                .source(new SystemEnvironmentPropertySource("test-systemEnvironment", variables))
                .start()) {
            assertThat(Stream.of("/api/health", "/api/a", "/t/a", "/api/health")
                            .map(path -> other.get(path).statusCode()))
                    .containsExactly(200, 200, 429, 200);
            assertThat(other.limiter().peek("public-api", "127.0.0.1").allowed())
                    .isFalse();

            HttpResponse<String> allowed = other.get("/api/a", "Origin", SHOP);
            assertThat(allowed.statusCode()).isEqualTo(429);
            assertThat(allowed.headers().allValues("Access-Control-Allow-Origin"))
                    .containsExactly(SHOP);
            assertThat(allowed.headers()
                            .firstValue("Access-Control-Expose-Headers")
                            .orElseThrow())
                    .contains("Retry-After");

            HttpResponse<String> foreign = other.get("/api/a", "Origin", "http://blog.example");
            assertThat(foreign.statusCode() + foreign.body()).startsWith("429{\"type\"");
            assertThat(foreign.headers().allValues("Access-Control-Allow-Origin"))
                    .isEmpty();
        }
    }
}
