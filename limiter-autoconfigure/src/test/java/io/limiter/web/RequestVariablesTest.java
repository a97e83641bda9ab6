package io.limiter.web;

import static io.limiter.web.HttpContract.header;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.limiter.ClientIpResolver;
import io.limiter.RateLimited;
import io.limiter.support.App;
import jakarta.servlet.http.HttpServletRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.core.task.VirtualThreadTaskExecutor;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.config.BlockingExecutionConfigurer;
import org.springframework.web.reactive.config.WebFluxConfigurer;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The client's address and the other request variables, through real servers. */
class RequestVariablesTest {

    @RestController
    static class Api {
        @Autowired
        Service service;

        @GetMapping("/ip")
        @RateLimited(name = "ip", key = "#clientIp", max = 1, window = "1h")
        String ip() {
            return Thread.currentThread().getName();
        }

        @GetMapping("/address")
        @RateLimited(name = "address", key = "#clientAddress", max = 1, window = "1h")
        Mono<String> address() {
            return Mono.just("ok");
        }

        @PostMapping("/service")
        String service(@RequestBody String body) {
            return service.call();
        }
    }

    static class Service {
        @RateLimited(name = "service", key = "#principalName", max = 1, window = "1h")
        public String call() {
            return Thread.currentThread().getName();
        }
    }

    @RestController
    record ServletWho(ClientIpResolver resolver) {
        @GetMapping("/who")
        String who(HttpServletRequest request) {
            return resolver.clientIp(request) + " " + resolver.clientAddress(request);
        }
    }

    @RestController
    record ReactiveWho(ClientIpResolver resolver) {
        @GetMapping("/who")
        String who(ServerWebExchange exchange, ServerHttpRequest request) {
            return resolver.clientIp(exchange) + " " + resolver.clientAddress(request);
        }
    }

    /** What Boot sets up for virtual threads, under a name that the test can see. */
    static class Blocking implements WebFluxConfigurer {
        @Override
        public void configureBlockingExecution(BlockingExecutionConfigurer configurer) {
            configurer.setExecutor(new VirtualThreadTaskExecutor("blocking-"));
        }
    }

    private static App.Builder application(WebApplicationType type) {
        App.Builder builder = App.with(Api.class, Service.class).full(type).set("limiter.trusted-proxies=127.0.0.1");
        return type == WebApplicationType.SERVLET
                ? builder.add(ServletWho.class)
                : builder.add(ReactiveWho.class, WebFluxTest.Setup.class, WebFluxTest.Greeter.class);
    }

    private static List<Integer> statuses(App app, String path, String header, String... values) {
        return Stream.of(values)
                .map(value -> app.get(path, header, value, "X-Forwarded-For", "192.0.2.99")
                        .statusCode())
                .toList();
    }

    @ParameterizedTest
    @CsvSource({
        "SERVLET, Forwarded, for=\"[%s]\", server.forward-headers-strategy=framework",
        "SERVLET, X-Real-IP, %s, spring.main.cloud-platform=kubernetes",
        "REACTIVE, Forwarded, for=\"[%s]\", server.forward-headers-strategy=framework",
        "REACTIVE, X-Real-IP, %s, spring.main.cloud-platform=kubernetes"
    })
    void theNamedHeaderTellsClientsApart(WebApplicationType type, String name, String form, String setting) {
        try (App app = application(type)
                .set(setting, "limiter.client-ip-header=" + name)
                .set("limiter.ipv6-prefix=48", "limiter.exempt=2001:db8:9::/48")
                .start()) {
            String[] clients = Stream.of("2001:db8:1:1::1", "2001:db8:1:2::1", "2001:db8:2::1", "2001:DB8:2:0::1")
                    .map(form::formatted)
                    .toArray(String[]::new);
            assertThat(statuses(app, "/ip", name, clients)).containsExactly(200, 429, 200, 429);
            assertThat(statuses(app, "/address", name, clients)).containsExactly(200, 200, 200, 429);
            assertThat(app.get("/who", name, clients[1]).body()).isEqualTo("2001:db8:1::/48 2001:db8:1:2::1");
            assertThat(app.statuses(3, "/ip", name, form.formatted("2001:db8:9::1")))
                    .containsOnly(200);
            assertThat(app.faults()).isEmpty();

            app.get("/ip", "X-Forwarded-For", "192.0.2.99");
            assertThat(app.faults()).singleElement().asString().contains("client-ip-header=X-Forwarded-For");
            assertThatThrownBy(() -> app.bean(ClientIpResolver.class).clientIp("192.0.2.1"))
                    .hasMessageContaining("ServerWebExchange");
        }
    }

    @Test
    void theResolverIsThereWhenTheLimiterIsOff() {
        try (App app = application(WebApplicationType.SERVLET)
                .set("limiter.enabled=false")
                .start()) {
            assertThat(app.get("/who", "X-Forwarded-For", "192.0.2.1").body()).isEqualTo("192.0.2.1 192.0.2.1");
            assertThat(app.context().getBeanNamesForType(FilterRegistrationBean.class))
                    .noneMatch(name -> name.startsWith("limiter"));
        }
    }

    @Test
    void aBlockingHandlerOnWebFluxsExecutorHasItsRequest() {
        try (App app =
                application(WebApplicationType.REACTIVE).add(Blocking.class).start()) {
            Function<HttpResponse<String>, String> thread =
                    r -> r.statusCode() == 200 ? r.body().replaceAll("-\\d+", "") : header(r, "X-RateLimit-Limit");
            assertThat(Stream.of("192.0.2.1", "192.0.2.2", "192.0.2.1")
                            .map(client -> app.get("/ip", "X-Forwarded-For", client))
                            .map(thread))
                    .containsExactly("blocking", "blocking", "1");
            assertThat(Stream.of("ann", "bob", "ann")
                            .map(user -> app.send("POST", "/service", "x".repeat(200_000), "X-User", user))
                            .map(thread))
                    .containsExactly("blocking", "blocking", "1");
        }
    }
}
