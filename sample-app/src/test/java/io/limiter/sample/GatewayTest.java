package io.limiter.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.limiter.RateLimiter;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;

/** The gateway recipe over HTTP, on two instances. Tenants are told apart by their addresses. */
class GatewayTest {

    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    private static ConfigurableApplicationContext fast;
    private static ConfigurableApplicationContext slow;
    private static RateLimiter limiter;

    @BeforeAll
    static void start() {
        List<String> settings = List.of(
                "--limiter.limits.chat-requests.window=1h",
                "--limiter.limits.chat-tokens.window=1h",
                "--limiter.limits.provider-tokens.window=1h",
                "--limiter.limits.provider-tokens.max=2000");
        fast = Instances.first(settings, "--sample.model.pause=0ms");
        slow = Instances.beside(fast, settings, "--sample.model.pause=200ms");
        limiter = fast.getBean(RateLimiter.class);
    }

    @AfterAll
    static void stop() {
        slow.close();
        fast.close();
    }

    @BeforeEach
    void restoreTheProvidersQuota() {
        limiter.reset("provider-tokens", "");
    }

    private static <T> HttpResponse<T> chat(
            ConfigurableApplicationContext on, String tenant, int words, HttpResponse.BodyHandler<T> body) {
        String port = on.getEnvironment().getProperty("local.server.port");
        HttpRequest request = HttpRequest.newBuilder(
                        URI.create("http://127.0.0.1:" + port + "/chat?prompt=" + "a+".repeat(words)))
                .header("X-Forwarded-For", tenant)
                .header("Accept", "text/event-stream")
                .POST(HttpRequest.BodyPublishers.noBody())
                .build();
        return HTTP.sendAsync(request, body).orTimeout(40, TimeUnit.SECONDS).join();
    }

    /** Reads the whole answer, and waits until the call's end has been booked. */
    private static HttpResponse<String> chat(String tenant, int words) {
        long running = remaining("chat-running", tenant);
        HttpResponse<String> response = chat(fast, tenant, words, HttpResponse.BodyHandlers.ofString());
        await().pollDelay(Duration.ZERO).until(() -> remaining("chat-running", tenant) == running);
        return response;
    }

    private static long remaining(String limit, String key) {
        return limiter.peek(limit, key).remaining();
    }

    @Test
    void anAnswerIsStreamedAndCostsItsRealTokens() {
        HttpResponse<String> response = chat("192.0.2.1", 3);

        assertThat(response.body().lines().filter(line -> line.startsWith("data:")))
                .hasSize(3)
                .endsWith("data:{\"text\":\"a\",\"tokens\":6}");
        assertThat(remaining("chat-tokens", "192.0.2.1")).isEqualTo(994);
        assertThat(remaining("provider-tokens", "")).isEqualTo(1994);
        assertThat(response.headers().map().toString()).doesNotContain("provider");
    }

    @Test
    void aTenantHasTwentyRequests() {
        assertThat(Stream.generate(() -> chat("192.0.2.2", 1).statusCode())
                        .limit(21)
                        .toList())
                .endsWith(200, 429)
                .containsOnlyOnce(429);
    }

    @Test
    void twoAnswersOf600TokensPutATenantInDebt() {
        assertThat(Stream.generate(() -> chat("192.0.2.3", 300).statusCode())
                        .limit(4)
                        .toList())
                .containsExactly(200, 200, 429, 429);
        assertThat(chat("192.0.2.4", 1).statusCode()).isEqualTo(200);
    }

    @Test
    void aFourthStreamIsRefusedUntilAClientLeaves() throws IOException {
        List<InputStream> streams = Stream.generate(
                        () -> chat(slow, "192.0.2.5", 300, HttpResponse.BodyHandlers.ofInputStream())
                                .body())
                .limit(3)
                .toList();

        HttpResponse<String> fourth = chat("192.0.2.5", 1);
        assertThat(fourth.statusCode()).isEqualTo(429);
        assertThat(fourth.headers().firstValue("Retry-After")).contains("1");

        for (InputStream stream : streams) {
            stream.close();
        }
        await().atMost(Duration.ofSeconds(40)).until(() -> remaining("chat-running", "192.0.2.5") == 3);
        assertThat(remaining("chat-tokens", "192.0.2.5"))
                .as("each prompt, and the words that were sent")
                .isLessThan(100);
    }

    @Test
    void allTenantsTogetherStayUnderTheProvidersQuota() {
        assertThat(IntStream.range(10, 15)
                        .mapToObj(i -> chat("192.0.2." + i, 300).statusCode()))
                .containsExactly(200, 200, 200, 503, 503);
        assertThat(remaining("provider-tokens", "")).isEqualTo(200);
        assertThat(remaining("chat-tokens", "192.0.2.14")).isEqualTo(1000);
    }
}
