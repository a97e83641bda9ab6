package io.limiter.web;

import static org.assertj.core.api.Assertions.assertThat;

import graphql.GraphQLError;
import io.limiter.RateLimitExceededException;
import io.limiter.RateLimited;
import io.limiter.support.App;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.graphql.data.method.annotation.GraphQlExceptionHandler;
import org.springframework.graphql.data.method.annotation.QueryMapping;
import org.springframework.graphql.data.method.annotation.SubscriptionMapping;
import org.springframework.stereotype.Controller;
import org.springframework.web.bind.annotation.ControllerAdvice;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

@ExtendWith(OutputCaptureExtension.class)
class GraphQlTest {

    static class Service {
        @RateLimited(name = "later", key = "#clientIp", max = 1, window = "1h")
        public String call() {
            return "ok";
        }
    }

    @Controller
    static class Queries {
        @Autowired
        Service service;

        @QueryMapping
        @RateLimited(name = "now", key = "#clientIp", max = 1, window = "1h", message = "100% used")
        Mono<String> now() {
            return Mono.just("ok");
        }

        /** This runs on an executor, as every blocking method does with virtual threads. */
        @QueryMapping
        Callable<String> later() {
            return service::call;
        }

        @QueryMapping
        String free() {
            return "free";
        }

        @SubscriptionMapping
        @RateLimited(name = "ticks", max = 0, window = "1h")
        Flux<String> ticks() {
            return Flux.just("tick");
        }
    }

    @ControllerAdvice
    static class Own {
        @GraphQlExceptionHandler
        GraphQLError refused(RateLimitExceededException refusal) {
            return GraphQLError.newError().message("own words").build();
        }
    }

    @Test
    void theApplicationsHandlerIsAskedFirst() {
        try (App app = App.with(Queries.class, Service.class, Own.class)
                .set("spring.graphql.schema.locations=classpath:refusals/", "limiter.limits.now.max=0")
                .full(WebApplicationType.SERVLET)
                .start()) {
            assertThat(query(app, "{now}", "192.0.2.1", "application/json")).contains("own words");
        }
    }

    private static String query(App app, String query, String client, String accept) {
        return app.send(
                        "POST",
                        "/graphql",
                        "{\"query\":\"" + query + "\"}",
                        "Content-Type",
                        "application/json",
                        "Accept",
                        accept,
                        "X-Forwarded-For",
                        client)
                .body();
    }

    @ParameterizedTest
    @EnumSource(names = {"SERVLET", "REACTIVE"})
    void aRefusedFieldIsAnErrorThatSaysSoWithTheWait(WebApplicationType type, CapturedOutput output) {
        App.Builder builder = App.with(Queries.class, Service.class)
                .set("spring.graphql.schema.locations=classpath:refusals/", "limiter.trusted-proxies=127.0.0.1")
                .full(type);
        if (type == WebApplicationType.REACTIVE) {
            builder.add(WebFluxTest.Setup.class, WebFluxTest.Greeter.class);
        }
        try (App app = builder.start()) {
            for (String field : List.of("now", "later")) {
                Function<String, String> ask = client -> query(app, "{free " + field + "}", client, "application/json");
                assertThat(Stream.of("192.0.2.1", "192.0.2.2").map(ask))
                        .containsOnly("{\"data\":{\"free\":\"free\",\"" + field + "\":\"ok\"}}");
                assertThat(ask.apply("192.0.2.1"))
                        .contains("\"classification\":\"TOO_MANY_REQUESTS\"", "\"path\":[\"" + field + "\"]")
                        .contains(field.equals("now") ? "100% used" : "Too many requests", "\"free\":\"free\"")
                        .containsPattern("\"retryAfter\":3\\d{3}");
            }
            assertThat(query(app, "subscription {ticks}", "192.0.2.1", "text/event-stream"))
                    .contains("TOO_MANY_REQUESTS")
                    .doesNotContain("retryAfter");
            assertThat(output.getAll()).doesNotContain("ERROR");
        }
    }
}
