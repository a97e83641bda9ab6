package io.limiter.aop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.sun.net.httpserver.HttpServer;
import feign.Feign;
import feign.FeignException;
import feign.RequestLine;
import feign.Retryer;
import io.limiter.RateLimitExceededException;
import io.limiter.RateLimited;
import io.limiter.support.App;
import io.limiter.support.Tests;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.concurrent.ConcurrentMapCacheManager;
import org.springframework.cloud.openfeign.EnableFeignClients;
import org.springframework.cloud.openfeign.FeignClient;
import org.springframework.context.annotation.Bean;
import org.springframework.http.ResponseEntity;
import org.springframework.retry.annotation.Backoff;
import org.springframework.retry.annotation.EnableRetry;
import org.springframework.retry.annotation.Retryable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.support.RestClientAdapter;
import org.springframework.web.reactive.function.client.WebClient;
import org.springframework.web.service.annotation.GetExchange;
import org.springframework.web.service.invoker.HttpServiceProxyFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Limits that protect a provider, which is a small server on the loopback address here. */
class OutboundTest {

    private static final AtomicInteger CALLS = new AtomicInteger();

    private static volatile int status;
    private static volatile String retryAfter;
    private static HttpServer server;
    private static String url;
    private static App app;
    private static App twin;
    private static Service service;

    private final String key = UUID.randomUUID().toString();

    interface Exchange {
        @GetExchange("/")
        @RateLimited(name = "exchange", key = "#key", max = 2, window = "1h")
        String ask(@RequestParam String key);

        @GetExchange("/")
        @Cacheable("exchange")
        @RateLimited(name = "exchange", key = "#key")
        String cached(@RequestParam String key);

        @GetExchange("/")
        @RateLimited(name = "inbound", key = "#key", max = 2, window = "1h")
        String inboundByProperty(@RequestParam String key);
    }

    @FeignClient(name = "provider", url = "${provider.url}")
    @RateLimited(name = "feign", key = "#key", max = 2, window = "1h")
    interface Cloud {
        @GetMapping("/")
        String ask(@RequestParam String key);
    }

    interface PlainFeign {
        @RequestLine("GET /?key={key}")
        @RateLimited(name = "plain-feign", key = "#p0", max = 2, window = "1h")
        feign.Response ask(@feign.Param("key") String key);
    }

    @EnableRetry
    @EnableCaching
    @EnableFeignClients(clients = Cloud.class)
    static class Setup {
        @Bean
        ConcurrentMapCacheManager caches() {
            return new ConcurrentMapCacheManager();
        }

        @Bean
        Exchange exchange() {
            return HttpServiceProxyFactory.builderFor(RestClientAdapter.create(rest()))
                    .build()
                    .createClient(Exchange.class);
        }

        @Bean
        PlainFeign plainFeign() {
            return Feign.builder().retryer(Retryer.NEVER_RETRY).target(PlainFeign.class, url);
        }
    }

    static class Service {
        @Retryable(maxAttempts = 5, backoff = @Backoff(delay = 1))
        @RateLimited(name = "provider", key = "#key", max = 2, window = "1h", outbound = true)
        public String retried(String key) {
            return fetch();
        }

        @Retryable(maxAttempts = 5, backoff = @Backoff(delay = 1))
        @RateLimited(name = "by-property", key = "#key", max = 2, window = "1h")
        public String outboundByProperty(String key) {
            return fetch();
        }

        @Cacheable("text")
        @RateLimited(name = "tenant", key = "#key", max = 100, window = "1h")
        @RateLimited(name = "provider", key = "#key", fallback = "busy")
        public String cached(String key, int item) {
            return fetch();
        }

        @Cacheable("mono")
        @RateLimited(name = "provider", key = "#key", fallback = "busyMono")
        public Mono<String> cachedMono(String key, int item) {
            return Mono.fromSupplier(OutboundTest::fetch);
        }

        @Cacheable("future")
        @RateLimited(name = "provider", key = "#key", fallback = "busyFuture")
        public CompletableFuture<String> cachedFuture(String key, int item) {
            return CompletableFuture.supplyAsync(OutboundTest::fetch);
        }

        @RateLimited(name = "provider", key = "#key")
        public String restClient(String key) {
            try {
                return fetch();
            } catch (RuntimeException e) {
                throw new IllegalStateException("wrapped, as by a provider's own library", e);
            }
        }

        @RateLimited(name = "provider", key = "#key")
        public ResponseEntity<String> entity(String key) {
            return rest().get().retrieve().onStatus(_ -> true, (_, _) -> {}).toEntity(String.class);
        }

        @RateLimited(name = "provider", key = "#key")
        public Flux<String> webClient(String key) {
            return WebClient.create(url).get().retrieve().bodyToFlux(String.class);
        }

        @RateLimited(name = "tenant", key = "#key")
        public String inbound(String key) {
            return fetch();
        }

        String busy(String key, int item) {
            return "busy";
        }

        Mono<String> busyMono(String key, int item) {
            return Mono.just("busy");
        }

        CompletableFuture<String> busyFuture(String key, int item) {
            return CompletableFuture.completedFuture("busy");
        }
    }

    @RestController
    static class Gateway {
        private final Exchange exchange;

        Gateway(Exchange exchange) {
            this.exchange = exchange;
        }

        @GetMapping("/ask")
        @RateLimited(name = "tenant", key = "#key")
        public String ask(String key) {
            return exchange.ask(key);
        }

        @GetExchange("/served")
        @RateLimited(name = "served", key = "#key", max = 1, window = "1h")
        public void served(String key) {}
    }

    @BeforeAll
    static void start() throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            CALLS.incrementAndGet();
            if (retryAfter != null) {
                exchange.getResponseHeaders().set("Retry-After", retryAfter);
            }
            exchange.getResponseHeaders().set("Content-Type", "text/plain");
            exchange.sendResponseHeaders(status, 2);
            exchange.getResponseBody().write(new byte[] {'o', 'k'});
            exchange.close();
        });
        server.start();
        url = "http://127.0.0.1:" + server.getAddress().getPort();
        app = App.with(Setup.class, Service.class, Gateway.class)
                .full(WebApplicationType.SERVLET)
                .set("provider.url=" + url, "limiter.trusted-proxies=127.0.0.1", "limiter.exempt=198.51.100.0/24")
                .set("limiter.limits.by-property.outbound=true", "limiter.limits.inbound.outbound=false")
                .start();
        twin = app.twin();
        service = app.bean(Service.class);
    }

    @AfterAll
    static void stop() {
        twin.close();
        app.close();
        server.stop(0);
    }

    @BeforeEach
    void reset() {
        CALLS.set(0);
        status = 200;
        retryAfter = null;
    }

    @Test
    void eachRetryCounts() {
        status = 500;
        for (int i = 0; i < 3; i++) {
            assertThatThrownBy(() -> service.retried(key)).isInstanceOf(RateLimitExceededException.class);
        }
        assertThat(CALLS).hasValue(2);
        assertThatThrownBy(() -> service.outboundByProperty(key)).isInstanceOf(RateLimitExceededException.class);
        assertThat(CALLS).hasValue(4);
    }

    @Test
    void aCacheHitIsFree() {
        assertThat(Tests.passes(9, () -> app.bean(Exchange.class).cached(key))).isEqualTo(9);
        assertThat(CALLS).hasValue(1);
        assertThat(app.limiter().peek("exchange", key).remaining()).isOne();
    }

    @ParameterizedTest
    @ValueSource(strings = {"value", "mono", "future"})
    void aFallbackIsNotCached(String kind) {
        IntFunction<String> call = item -> switch (kind) {
            case "value" -> service.cached(key, item);
            case "mono" -> service.cachedMono(key, item).block();
            default -> service.cachedFuture(key, item).join();
        };
        assertThat(IntStream.of(1, 1, 1, 2, 3, 1).mapToObj(call)).containsExactly("ok", "ok", "ok", "ok", "busy", "ok");
        app.limiter().reset("provider", key);
        assertThat(call.apply(3)).isEqualTo("ok");
        assertThat(CALLS).hasValue(3);
    }

    @Test
    void anInboundLimitCountsCacheHitsButNoCallThatTheOutboundOneRefused() {
        IntStream.of(1, 1, 2, 3, 4).forEach(item -> service.cached(key, item));
        Tests.until(() -> app.limiter().peek("tenant", key).remaining() == 97);
    }

    @Test
    void clientsAreOutboundByDefaultAndHandlersAreNot() {
        assertThat(Stream.of("exchange", "feign", "plain-feign", "served", "inbound")
                        .filter(name -> app.limiter().limit(name).outbound()))
                .containsExactly("exchange", "feign", "plain-feign");
    }

    @Test
    void aCustomerSeesItsOwnLimitAndA503() {
        assertThat(app.get("/ask?key=" + key).headers().allValues("X-RateLimit-Limit"))
                .containsExactly("100");
        assertThat(app.statuses(2, "/ask?key=" + key)).containsExactly(200, 503);
    }

    @Test
    void anExemptClientSkipsAllButOutboundLimits() {
        String[] exempt = {"X-Forwarded-For", "198.51.100.7"};
        assertThat(app.statuses(3, "/served?key=" + key, exempt)).containsOnly(200);
        assertThat(app.statuses(2, "/served?key=" + key)).containsExactly(200, 429);
        assertThat(app.statuses(3, "/ask?key=" + key, exempt)).containsExactly(200, 200, 503);
        assertThat(app.limiter().peek("tenant", key).remaining()).isEqualTo(100);
    }

    @ParameterizedTest
    @ValueSource(strings = {"RestClient", "entity", "WebClient", "HttpExchange", "Feign", "Feign's response"})
    void theProviders429PausesTheKeyOnEveryInstance(String client) {
        String date = DateTimeFormatter.RFC_1123_DATE_TIME.format(
                Instant.now().plusSeconds(600).atZone(ZoneOffset.UTC));
        for (String header : List.of("600", date)) {
            String paused = key + header.length();
            reset();
            status = 429;
            retryAfter = header;
            catchThrowable(() -> call(app, client, paused));
            status = 200;
            for (App instance : List.of(twin, app)) {
                assertThatThrownBy(() -> call(instance, client, paused))
                        .isInstanceOfSatisfying(
                                RateLimitExceededException.class,
                                refusal -> assertThat(
                                                refusal.decision().retryAfter().toSeconds())
                                        .isBetween(500L, 600L));
            }
            assertThat(CALLS).hasValue(1);
            assertThat(Tests.passes(() -> call(app, client, "other" + paused))).isTrue();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"86400", "99999999999999999999999", "Fri, 31 Dec 9999 23:59:59 GMT"})
    void aPauseLastsAnHourAtMost(String header) {
        status = 429;
        retryAfter = header;
        service.entity(key);
        assertThat(app.limiter().tryAcquire("provider", key).retryAfter().toMinutes())
                .isBetween(58L, 60L);
    }

    @Test
    void aPauseEnds() {
        status = 429;
        retryAfter = "1";
        assertThatThrownBy(() -> app.bean(Cloud.class).ask(key)).isInstanceOf(FeignException.class);
        status = 200;
        Tests.until(() -> Tests.passes(() -> twin.bean(Cloud.class).ask(key)));
    }

    @Test
    void nothingElsePauses() {
        status = 429;
        service.entity(key);
        retryAfter = "600";
        catchThrowable(() -> service.inbound(key));
        status = 503;
        service.entity(key + "-503");
        status = 200;
        assertThat(List.of(service.restClient(key), service.inbound(key), service.restClient(key + "-503")))
                .containsOnly("ok");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            120                            |                               | PT2M
            0.25                           |                               | PT0.25S
            Sun, 06 Nov 2044 08:50:00 GMT  |                               | PT1M
            Sunday, 06-Nov-44 08:50:00 GMT |                               | PT1M
            Sun Nov  6 08:50:00 2044       |                               | PT1M
            Sun, 06 Nov 2044 08:40:00 GMT  | Sun, 06 Nov 2044 08:39:30 GMT | PT30S
            Mon, 07 Nov 2044 08:50:00 GMT  | yesterday                     | PT24H1M
            Sun, 06 Nov 2044 08:40:00 GMT  |                               |
            0                              |                               |
            -5                             |                               |
            soon                           |                               |
                                           |                               |
            """)
    void retryAfterIsReadInEachForm(String header, String date, Duration wait) {
        assertThat(RetryAfter.parse(header, date, Instant.parse("2044-11-06T08:49:00Z")))
                .isEqualTo(wait);
    }

    private static void call(App instance, String client, String key) {
        switch (client) {
            case "RestClient" -> instance.bean(Service.class).restClient(key);
            case "entity" -> instance.bean(Service.class).entity(key);
            case "WebClient" -> instance.bean(Service.class).webClient(key).blockLast();
            case "HttpExchange" -> instance.bean(Exchange.class).ask(key);
            case "Feign" -> instance.bean(Cloud.class).ask(key);
            default -> instance.bean(PlainFeign.class).ask(key).close();
        }
    }

    private static String fetch() {
        return rest().get().retrieve().body(String.class);
    }

    private static RestClient rest() {
        return RestClient.builder()
                .baseUrl(url)
                .requestFactory(new org.springframework.http.client.SimpleClientHttpRequestFactory())
                .build();
    }
}
