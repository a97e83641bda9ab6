package io.limiter.observe;

import static org.assertj.core.api.Assertions.assertThat;

import com.jayway.jsonpath.JsonPath;
import io.limiter.ClientIpResolver;
import io.limiter.Decision;
import io.limiter.RateLimit;
import io.limiter.RateLimitOverrides;
import io.limiter.RateLimited;
import io.limiter.RateLimiter;
import io.limiter.support.App;
import io.limiter.support.RedisProcess;
import io.limiter.support.SharedRedis;
import io.limiter.support.Tests;
import java.net.CookieManager;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** The endpoint and its console, on each web stack. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@ExtendWith(OutputCaptureExtension.class)
abstract class EndpointContract {

    private static final Duration HOUR = Duration.ofHours(1);
    private static final String ROOT = "/actuator/ratelimits";
    private static final String BROWSER = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8";

    private App app;
    private App readOnly;

    @RestController
    static class Api {

        @Autowired
        RateLimiter limiter;

        @GetMapping("/hello")
        @RateLimited(name = "hello", key = "#clientIp", max = 1, window = "1h")
        String hello() {
            return "hello";
        }

        @GetMapping("/usage")
        CompletableFuture<Decision> usage() {
            return limiter.tryAcquireAsync("hello", "a secret");
        }
    }

    abstract App.Builder application();

    /** Asks for Basic authentication of ann, with the password pw, and has CSRF protection. */
    abstract Class<?> security();

    private App.Builder exposed() {
        return application()
                .add(Api.class)
                .set("management.endpoints.web.exposure.include=ratelimits", "limiter.trusted-proxies=127.0.0.1")
                .set(
                        "limiter.limits.files.paths=/files/**",
                        "limiter.limits.files.max=5",
                        "limiter.limits.files.window=1h");
    }

    @BeforeAll
    void start() {
        readOnly = exposed().start();
        app = readOnly.twin("management.endpoint.ratelimits.access=unrestricted");
    }

    @AfterAll
    void stop() {
        app.close();
        readOnly.close();
    }

    private String define(long max) {
        String limit = app.define("fixed-window", max, HOUR);
        readOnly.limiter().define(app.limiter().limit(limit));
        return limit;
    }

    private static HttpResponse<String> post(App to, String path, String json) {
        return to.send("POST", ROOT + "/" + path, json.replace('\'', '"'), "Content-Type", "application/json");
    }

    private <T> T read(String path, String jsonPath) {
        return JsonPath.read(readOnly.get(ROOT + "/" + path).body(), jsonPath);
    }

    private static String encoded(String text) {
        return URLEncoder.encode(text, StandardCharsets.UTF_8);
    }

    @Test
    void overridesAreSetListedAndRemovedOnlyWithAccess() {
        app.limiter().define(RateLimit.builder("a/b").max(1).window(HOUR).build());
        readOnly.limiter().define(app.limiter().limit("a/b"));
        String raise = "{'key': 'ann b', 'max': 5000, 'duration': '7d'}";
        assertThat(post(readOnly, "a/b", raise).statusCode()).isEqualTo(405);
        assertThat(post(app, "a/b", raise).body()).contains("\"key\":\"ann b\",\"storedKey\":\"ann%20b\",\"max\":5000");
        assertThat(post(app, "a/b", "{'max': 3, 'duration': '1h'}").statusCode())
                .isEqualTo(200);
        Tests.until(() -> read("a/b/overrides", "overrides[*].max").equals(List.of(3, 5000)));
        assertThat(this.<List<Integer>>read("a/b/overrides?key=ann+b", "overrides[*].expiresInMillis"))
                .singleElement()
                .matches(left -> left > Duration.ofDays(6).toMillis());
        assertThat(this.<List<?>>read("a/b/overrides?first=1", "overrides")).hasSize(1);

        String own = ROOT + "/a/b/overrides?key=ann+b";
        assertThat(readOnly.send("DELETE", own, null).statusCode()).isEqualTo(405);
        assertThat(app.send("DELETE", own, null).statusCode()).isEqualTo(204);
        assertThat(app.limiter().peek("a/b", "ann b").max()).isEqualTo(3);
        app.send("DELETE", ROOT + "/a/b/overrides", null);
        assertThat(app.limiter().peek("a/b", "ann b").max()).isOne();
    }

    @Test
    void aMistakeIsA400ThatNamesItsCause() {
        String limit = define(1);
        Map<String, String> mistakes = Map.of(
                "'max': -1, 'duration': '1h'", "the max is -1",
                "'max': 1.5, 'duration': '1h'", "no whole number",
                "'duration': '1h'", "max is missing",
                "'max': 1", "duration is missing",
                "'max': 1, 'duration': 60", "has no unit",
                "'max': 1, 'duration': '4000d'", "3650 days",
                "'max': 1, 'duration': '999999999999999999d'", "duration",
                "'max': 1, 'duration': '1h', 'storedKey': 'a b'", "stored key",
                "'max': 1, 'duration': '1h', 'key': 'a', 'storedKey': 'a'", "not both");
        mistakes.forEach((json, cause) -> {
            HttpResponse<String> response = post(app, limit, "{" + json + "}");
            assertThat(response.statusCode() + response.body())
                    .startsWith("400")
                    .contains(cause);
        });
        HttpResponse<String> unknown = post(app, "nope", "{'max': 1, 'duration': '1h'}");
        assertThat(unknown.statusCode() + unknown.body()).startsWith("400").contains("no such limit: 'nope'");
        assertThat(app.bean(RateLimitOverrides.class).list(limit)).isEmpty();
    }

    @Test
    void everyKeyThatIsListedAsRefusedOnAnyInstanceCanBeActedOn() {
        String limit = define(1);
        List<Object> keys = List.of("<b>é & co</b>", "x".repeat(100), List.of("ann b", 7), "(a,b)", "tab\t", "");
        for (int i = 0; i < keys.size(); i++) {
            app.allowed(limit, keys.get(i), 10 - i);
            readOnly.allowed(limit, keys.get(i), 10);
        }
        Tests.until(() -> read(limit + "/refused", "refused[*].count").equals(List.of(19, 18, 17, 16, 15, 14)));
        List<Map<String, String>> listed = read(limit + "/refused", "refused");
        assertThat(listed.get(0)).containsEntry("key", "<b>é & co</b>");
        for (int i = 0; i < keys.size(); i++) {
            Map<String, String> row = listed.get(i);
            assertThat(this.<Boolean>read(limit + "?key=" + encoded(row.get("key")), "allowed"))
                    .isFalse();
            app.send("DELETE", ROOT + "/" + limit + "?storedKey=" + encoded(row.get("storedKey")), null);
            assertThat(app.limiter().peek(limit, keys.get(i)).allowed()).isTrue();
            post(app, limit, "{'storedKey': '" + row.get("storedKey") + "', 'max': 0, 'duration': '1h'}");
            assertThat(app.allowed(limit, keys.get(i), 1)).isZero();
        }
        assertThat(app.keys("refused")).isNotEmpty().allMatch(key -> SharedRedis.ask(redis -> redis.pttl(key)) > 0);
    }

    @Test
    void anAddressIsFoundByAnySpellingAndItsBanTellsTheTimeLeft() {
        assertThat(app.statuses(2, "/hello", "X-Forwarded-For", "2001:db8::1")).containsExactly(200, 429);
        String exact = define(1);
        app.allowed(exact, app.bean(ClientIpResolver.class).addressOf("2001:db8::1"), 1);
        for (String spelling : List.of("2001:db8::1", "[2001:DB8:0:0:0:0:0:1]", "2001:0db8::0001")) {
            assertThat(this.<Boolean>read("hello?key=" + encoded(spelling), "allowed"))
                    .isFalse();
            assertThat(this.<Boolean>read(exact + "?key=" + encoded(spelling), "allowed"))
                    .isFalse();
        }
        post(app, "hello", "{'key': '2001:DB8:7::9', 'max': 0, 'duration': '1d'}");
        HttpResponse<String> banned = app.get("/hello", "X-Forwarded-For", "2001:db8:7::1");
        assertThat(banned.statusCode()).isEqualTo(429);
        assertThat(banned.headers().firstValueAsLong("Retry-After").orElseThrow())
                .isBetween(86_300L, 86_401L);
    }

    @Test
    void aPathLimitIsListedWithItsPathsAndObeysABan() {
        assertThat(app.get(ROOT).body()).contains("\"paths\":[\"/files/**\"]");
        post(app, "files", "{'key': '203.0.113.7', 'max': 0, 'duration': '1h'}");
        assertThat(app.statuses(1, "/files/a", "X-Forwarded-For", "203.0.113.7"))
                .containsExactly(429);
        assertThat(app.statuses(1, "/files/a", "X-Forwarded-For", "203.0.113.8"))
                .containsExactly(404);
    }

    @Test
    void aDecisionIsAUsageAnswer() {
        assertThat(app.get("/usage").body())
                .matches("\\{\"limit\":\"hello\",\"allowed\":true,\"max\":1,\"remaining\":0,"
                        + "\"retryAfterMillis\":0,\"resetAfterMillis\":\\d+}");
    }

    @Test
    void onlyABrowserGetsTheConsole() {
        assertThat(readOnly.get(ROOT, "Accept", BROWSER).body())
                .contains("name=\"writable\" content=\"false\"")
                .doesNotContain("{{");
        assertThat(app.get(ROOT, "Accept", BROWSER).body()).contains("name=\"writable\" content=\"true\"");
        for (String accept : List.of("*/*", "application/json", "application/json, text/plain, */*")) {
            assertThat(app.get(ROOT, "Accept", accept).body()).startsWith("{\"limits\":");
        }
        assertThat(app.get(ROOT).body()).startsWith("{\"limits\":").contains("\"counting\":true");
        String limit = define(2);
        readOnly.allowed(limit, "k", 5);
        Tests.until(() -> JsonPath.<List<Integer>>read(
                                readOnly.get(ROOT + "?traffic=true").body(),
                                "limits[?(@.name == '" + limit + "')].traffic.refused[*]")
                        .stream()
                        .mapToInt(calls -> calls)
                        .sum()
                == 3);
    }

    @Test
    void aWriteDuringAnOutageIsA503() {
        try (App cutOff = exposed()
                .redis(RedisProcess.freePort())
                .set("management.endpoint.ratelimits.access=unrestricted")
                .start()) {
            assertThat(post(cutOff, "hello", "{'key': 'k', 'max': 0, 'duration': '1h'}")
                            .statusCode())
                    .isEqualTo(503);
            assertThat(cutOff.send("DELETE", ROOT + "/hello/overrides?key=k", null)
                            .statusCode())
                    .isEqualTo(503);
            assertThat(cutOff.send("DELETE", ROOT + "/hello?key=k", null).statusCode())
                    .isEqualTo(503);
            assertThat(cutOff.get(ROOT + "/hello/overrides").body()).contains("\"count\":0");
            assertThat(cutOff.get(ROOT).body()).contains("\"counting\":false", "is unavailable");
        }
    }

    @Test
    void onTheManagementPortThePageCarriesTheCsrfTokenAndTheLogNamesTheUser(CapturedOutput output) {
        try (App secured = exposed()
                .add(security())
                .set("management.endpoint.ratelimits.access=unrestricted", "limiter.refused-keys.enabled=false")
                .set("management.server.port=0", "management.server.address=127.0.0.1")
                .start()) {
            String root = "http://127.0.0.1:"
                    + secured.context().getEnvironment().getProperty("local.management.port") + ROOT;
            HttpClient browser =
                    HttpClient.newBuilder().cookieHandler(new CookieManager()).build();
            Function<HttpRequest.Builder, HttpResponse<String>> send = request -> Tests.get(() -> browser.send(
                    request.copy().header("Authorization", "Basic YW5uOnB3").build(),
                    HttpResponse.BodyHandlers.ofString()));
            String page = send.apply(HttpRequest.newBuilder(URI.create(root)).header("Accept", BROWSER))
                    .body();
            Matcher csrf = Pattern.compile("csrf-header\" content=\"(.+)\">\\s+.*content=\"(.+)\">")
                    .matcher(page);
            assertThat(csrf.find()).isTrue();
            HttpRequest.Builder ban = HttpRequest.newBuilder(URI.create(root + "/hello"))
                    .header("Content-Type", "application/json")
                    .POST(HttpRequest.BodyPublishers.ofString("{\"key\": \"k\", \"max\": 0, \"duration\": \"1h\"}"));
            assertThat(send.apply(ban).statusCode()).isIn(401, 403);
            assertThat(secured.bean(RateLimitOverrides.class).list()).isEmpty();
            assertThat(send.apply(ban.header(csrf.group(1), csrf.group(2))).statusCode())
                    .isEqualTo(200);
            assertThat(output.getAll()).containsPattern("key k set to max 0 .*, by ann");
            assertThat(send.apply(HttpRequest.newBuilder(URI.create(root + "/hello/refused")))
                            .body())
                    .contains("\"enabled\":false");
        }
    }
}
