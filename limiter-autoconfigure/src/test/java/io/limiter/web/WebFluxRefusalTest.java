package io.limiter.web;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Acquisition;
import io.limiter.PermitRequest;
import io.limiter.RateLimit;
import io.limiter.RateLimitExceededException;
import io.limiter.RateLimited;
import io.limiter.RateLimiter;
import io.limiter.support.App;
import java.net.http.HttpResponse;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.WebApplicationType;
import org.springframework.context.annotation.Bean;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.security.authentication.ReactiveAuthenticationManager;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.reactive.EnableWebFluxSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.reactive.config.BlockingExecutionConfigurer;
import org.springframework.web.reactive.config.CorsRegistry;
import org.springframework.web.reactive.config.WebFluxConfigurer;
import org.springframework.web.reactive.result.method.annotation.ResponseEntityExceptionHandler;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;

class WebFluxRefusalTest extends RefusalContract {

    @EnableWebFluxSecurity
    static class Web implements WebFluxConfigurer {

        @Override
        public void addCorsMappings(CorsRegistry registry) {
            registry.addMapping("/open/**").allowedOrigins(BLOG).exposedHeaders("X-Own");
        }

        @Bean
        ReactiveAuthenticationManager nobody() {
            return _ -> Mono.empty();
        }

        @Bean
        SecurityWebFilterChain security(ServerHttpSecurity http) {
            return http.authorizeExchange(requests -> requests.pathMatchers("/open/**")
                            .permitAll()
                            .anyExchange()
                            .authenticated())
                    .cors(cors -> cors.configurationSource(exchange ->
                            exchange.getRequest().getPath().value().startsWith("/secured") ? allowing(SHOP) : null))
                    .formLogin(Customizer.withDefaults())
                    .build();
        }

        @Bean
        @Order(Ordered.HIGHEST_PRECEDENCE)
        WebFilter first(Gate gate) {
            return (exchange, chain) -> exchange.getRequest().getPath().value().equals("/filtered")
                    ? gate.passLater().then()
                    : chain.filter(exchange);
        }
    }

    @RestController
    static class Translating {
        @Autowired
        Gate gate;

        @GetMapping("/open/translated")
        @RateLimited(max = 100, window = "1h")
        String translated() {
            try {
                return gate.pass();
            } catch (RateLimitExceededException refusal) {
                throw new ResponseStatusException(HttpStatus.PAYMENT_REQUIRED, "Upgrade", refusal);
            }
        }
    }

    @RestController
    static class FromCode {
        @Autowired
        RateLimiter limiter;

        @GetMapping("/open/from-code")
        String fromCode() {
            try (Acquisition call = limiter.acquire(PermitRequest.of("coded", "ann"))) {
                call.orThrow();
                return "ran";
            }
        }

        @ExceptionHandler
        ResponseEntity<String> anything(Exception failure) {
            return ResponseEntity.internalServerError().body("oops");
        }
    }

    static class BlockingHandlers implements WebFluxConfigurer {
        @Override
        public void configureBlockingExecution(BlockingExecutionConfigurer configurer) {
            configurer.setExecutor(new SimpleAsyncTaskExecutor());
        }
    }

    @RestControllerAdvice
    @Order(0)
    static class ProblemDetails extends ResponseEntityExceptionHandler {}

    @Override
    App.Builder application(Class<?>... beans) {
        return App.with(beans)
                .add(Web.class, WebFluxTest.Setup.class, WebFluxTest.Greeter.class)
                .full(WebApplicationType.REACTIVE);
    }

    @Test
    void aBlockingHandlerMayGiveARefusalAnotherStatusUnderProblemDetails() {
        try (App own = start(Translating.class, ProblemDetails.class)) {
            assertThat(own.get("/open/translated").statusCode()).isEqualTo(402);
            assertThat(refusal(own, "/open/plain").statusCode()).isEqualTo(429);
        }
    }

    @Test
    void aBlockingHandlersOwnOrThrowGetsPastACatchAll() {
        try (App own = start(FromCode.class, BlockingHandlers.class)) {
            own.limiter()
                    .define(RateLimit.builder("coded")
                            .max(1)
                            .window(Duration.ofHours(1))
                            .build());
            assertThat(own.get("/open/from-code").body()).isEqualTo("ran");
            HttpResponse<String> refused = own.get("/open/from-code");
            assertThat(refused.statusCode()).isEqualTo(429);
            assertThat(refused.headers().firstValue("Retry-After")).isPresent();
            assertThat(refused.headers().firstValue("X-RateLimit-Limit")).hasValue("1");
        }
    }
}
