package io.limiter.sample;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.OnOutage;
import io.limiter.RateLimiter;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;

/** The recipes over HTTP, on two instances that share the Redis that the first one starts. */
class RecipesTest {

    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static final List<ConfigurableApplicationContext> INSTANCES = new ArrayList<>();

    @BeforeAll
    static void start() {
        List<String> settings = List.of("--limiter.limits.search.window=1d", "--limiter.limits.hello.window=1h");
        INSTANCES.add(Instances.first(settings));
        INSTANCES.add(Instances.beside(INSTANCES.get(0), settings));
    }

    @AfterAll
    static void stop() {
        INSTANCES.get(1).close();
        INSTANCES.get(0).close();
    }

    private static CompletableFuture<HttpResponse<String>> send(
            int turn, String method, String path, String... headers) {
        String port = INSTANCES.get(turn % 2).getEnvironment().getProperty("local.server.port");
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .method(method, HttpRequest.BodyPublishers.noBody());
        return HTTP.sendAsync(
                (headers.length == 0 ? request : request.headers(headers)).build(),
                HttpResponse.BodyHandlers.ofString());
    }

    private static List<Integer> atOnce(int calls, IntFunction<CompletableFuture<HttpResponse<String>>> call) {
        return IntStream.range(0, calls).mapToObj(call).toList().stream()
                .map(response -> response.join().statusCode())
                .toList();
    }

    private static List<Integer> inTurn(int calls, IntFunction<CompletableFuture<HttpResponse<String>>> call) {
        return IntStream.range(0, calls)
                .mapToObj(i -> call.apply(i).join().statusCode())
                .toList();
    }

    private static RateLimiter limiter() {
        return INSTANCES.get(0).getBean(RateLimiter.class);
    }

    @Test
    void helloAllowsFiveCallsForEachAddress() {
        assertThat(inTurn(6, i -> send(i, "GET", "/hello"))).containsExactly(200, 200, 200, 200, 200, 429);
        assertThat(inTurn(1, i -> send(i, "GET", "/hello", "X-Forwarded-For", "203.0.113.7")))
                .containsExactly(200);
        assertThat(INSTANCES.get(1).getBeansOfType(LocalRedis.class)).isEmpty();
    }

    @Test
    void aPlanRaisesTheLimitsAndAnInventedApiKeyDoesNot() {
        assertThat(atOnce(30, i -> send(i, "GET", "/api/search?q=a", "X-Api-Key", "made-up-" + i)))
                .filteredOn(status -> status == 200)
                .hasSize(10);
        assertThat(atOnce(30, i -> send(i, "GET", "/api/search?q=a&pages=100", "X-Api-Key", "pro-key")))
                .containsOnly(200);
        assertThat(limiter().peek("search-quota", "customer-1", "pro").remaining())
                .isEqualTo(997_000);
    }

    @Test
    void ofFiftyParallelWrongPasswordsFiveAreChecked() {
        List<String> spellings = List.of("ann", "ANN", "%20Ann", "aNN%20");
        List<Integer> statuses = atOnce(50, i -> send(i, "POST", "/login?password=guess&name=" + spellings.get(i % 4)));
        assertThat(List.of(Collections.frequency(statuses, 401), Collections.frequency(statuses, 429)))
                .containsExactly(5, 45);
        HttpResponse<String> penalised =
                send(0, "POST", "/login?name=ann&password=open-sesame").join();
        assertThat(penalised.headers().firstValueAsLong("Retry-After").orElseThrow())
                .isGreaterThan(25 * 60);
        assertThat(inTurn(
                        1,
                        i -> send(i, "POST", "/login?name=ann&password=open-sesame", "X-Forwarded-For", "203.0.113.7")))
                .containsExactly(204);
        assertThat(limiter().peek("login-account", "ann").remaining()).isEqualTo(45);
    }

    @Test
    void rightPasswordsUseNothingUp() {
        assertThat(inTurn(60, i -> send(i, "POST", "/login?name=bob&password=open-sesame")))
                .containsOnly(204);
        assertThat(limiter().peek("login-account", "bob").remaining()).isEqualTo(50);
    }

    @Test
    void guessesFromManyAddressesMeetTheAccountsLimit() {
        List<Integer> statuses = atOnce(
                80, i -> send(i, "POST", "/login?name=cat&password=guess", "X-Forwarded-For", "198.51.100." + i));
        assertThat(Collections.frequency(statuses, 401)).isEqualTo(50);
    }

    @Test
    void aNumberGetsOneCodeAMinuteAndFiveADayWithNoCountsShown() {
        HttpResponse<String> first =
                send(0, "POST", "/sms?number=%2B1-555-0100").join();
        assertThat(first.statusCode()).isEqualTo(202);
        assertThat(first.headers().firstValue("X-RateLimit-Limit")).isEmpty();
        assertThat(inTurn(1, _ -> send(1, "POST", "/sms?number=15550100"))).containsExactly(429);
        assertThat(inTurn(5, _ -> {
                    limiter().reset("sms-minute", "15550100");
                    return send(0, "POST", "/sms?number=15550100");
                }))
                .containsExactly(202, 202, 202, 202, 429);
        assertThat(limiter().limit("sms-day").onOutage()).isEqualTo(OnOutage.DENY);
    }

    @Test
    void aFlashSaleEndsAtExactlyItsStockWithNobodyBuyingTwice() {
        for (int wave = 0; wave < 2000; wave += 400) {
            int first = wave;
            assertThat(atOnce(
                            400,
                            i -> send(
                                    i,
                                    "POST",
                                    "/sales/tv/orders?buyer=" + (first + i) / 4 + "&card="
                                            + (i / 4 % 5 == 0 ? "declined" : "good"))))
                    .isSubsetOf(201, 402, 429);
        }
        assertThat(INSTANCES.stream().flatMap(instance -> instance.getBean(Orders.class).buyersOf("tv").stream()))
                .hasSize(100)
                .doesNotHaveDuplicates();
        assertThat(send(0, "GET", "/sales/tv").join().body()).contains("\"left\":0");
    }

    @Test
    void aBuyerWhosePurchaseFailedCanTryAgain() {
        List<String> cards = List.of("declined", "good", "good");
        assertThat(inTurn(3, i -> send(i, "POST", "/sales/radio/orders?buyer=1&card=" + cards.get(i))))
                .containsExactly(402, 201, 429);
        assertThat(limiter().peek("stock", "radio").remaining()).isEqualTo(99);
    }
}
