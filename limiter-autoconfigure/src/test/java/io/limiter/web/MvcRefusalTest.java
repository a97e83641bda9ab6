package io.limiter.web;

import static io.limiter.web.HttpContract.header;
import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.RateLimitExceededException;
import io.limiter.RateLimited;
import io.limiter.support.App;
import io.limiter.support.Tests;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.Writer;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.web.embedded.jetty.JettyServletWebServerFactory;
import org.springframework.boot.web.embedded.undertow.UndertowServletWebServerFactory;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.core.task.TaskDecorator;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configuration.EnableWebSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.bind.annotation.ControllerAdvice;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.View;
import org.springframework.web.servlet.config.annotation.CorsRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

class MvcRefusalTest extends RefusalContract {

    @EnableWebSecurity
    static class Web implements WebMvcConfigurer {

        @Override
        public void addCorsMappings(CorsRegistry registry) {
            registry.addMapping("/open/**").allowedOrigins(BLOG).exposedHeaders("X-Own");
        }

        @Bean
        SecurityFilterChain security(HttpSecurity http) throws Exception {
            return http.authorizeHttpRequests(requests -> requests.requestMatchers("/open/**")
                            .permitAll()
                            .anyRequest()
                            .authenticated())
                    .cors(cors -> cors.configurationSource(
                            request -> request.getRequestURI().startsWith("/secured") ? allowing(SHOP) : null))
                    .formLogin(Customizer.withDefaults())
                    .build();
        }

        @Bean
        FilterRegistrationBean<Filter> first(Gate gate) {
            FilterRegistrationBean<Filter> registration = new FilterRegistrationBean<>((_, _, _) -> gate.pass());
            registration.addUrlPatterns("/filtered");
            registration.setOrder(Ordered.HIGHEST_PRECEDENCE);
            return registration;
        }
    }

    static class Job {
        @RateLimited(name = "job", key = "{#clientIp, #headers['X-Api-Key']}", max = 100, window = "1h")
        public String run() {
            return "ran";
        }
    }

    @RestController
    static class Servlets {
        final CompletableFuture<Void> go = new CompletableFuture<>();
        final CompletableFuture<String> outcome = new CompletableFuture<>();
        private final Job job;

        Servlets(Job job) {
            this.job = job;
        }

        @GetMapping("/open/job")
        String job(@RequestParam boolean later) {
            RequestAttributes copy = RequestContextHolder.getRequestAttributes();
            TaskDecorator decorator = task -> () -> {
                RequestContextHolder.setRequestAttributes(copy);
                task.run();
            };
            SimpleAsyncTaskExecutor executor = new SimpleAsyncTaskExecutor();
            executor.setTaskDecorator(decorator);
            if (!later) {
                return executor.submitCompletable(job::run).join();
            }
            go.thenApplyAsync(_ -> job.run(), executor)
                    .whenComplete((result, failure) -> outcome.complete(failure == null ? result : "" + failure));
            return "accepted";
        }
    }

    @RestController
    static class Writers {
        @GetMapping("/open/writer")
        @RateLimited(key = "#user", max = 1, window = "1h", message = "déjà")
        void writer(@RequestParam String user, Writer writer) throws IOException {
            writer.write("ok");
        }
    }

    @ControllerAdvice
    @Order(0)
    static class Page {
        @ExceptionHandler(RateLimitExceededException.class)
        ModelAndView refused() {
            return new ModelAndView("busy", Map.of("text", "Busy"));
        }

        @Bean
        View busy() {
            return new View() {
                @Override
                public String getContentType() {
                    return "text/html";
                }

                @Override
                public void render(Map<String, ?> model, HttpServletRequest request, HttpServletResponse response)
                        throws IOException {
                    response.getWriter().print(model.get("text"));
                }
            };
        }
    }

    @Override
    App.Builder application(Class<?>... beans) {
        return App.with(beans)
                .add(Web.class, Servlets.class, Writers.class, Job.class)
                .full(WebApplicationType.SERVLET);
    }

    @Test
    void aHandlerThatTakesAWriterIsRefusedLikeAnyOther() {
        for (App either : List.of(app, enveloped)) {
            HttpResponse<String> refused = refusal(either, "/open/writer", "Origin", BLOG);
            assertThat(refused.statusCode()).isEqualTo(429);
            assertThat(refused.body()).containsPattern("d(é|\\\\u00E9)j");
            assertThat(header(refused, "Content-Type")).endsWith("json");
            assertThat(header(refused, "Retry-After")).isNotNull();
            assertThat(header(refused, "Access-Control-Allow-Origin")).isEqualTo(BLOG);
        }
        assertThat(refusal(app, "/open/writer", "Accept", BROWSER).body()).contains("Slow down");
    }

    @Test
    void aJobWithACopyOfTheRequestRunsAfterTheResponse() {
        assertAJobRunsAfterTheResponse(app);
    }

    private static void assertAJobRunsAfterTheResponse(App app) {
        Queue<String> observed = app.bean(Setup.class).observed;
        assertThat(app.get("/open/job?later=true").body()).isEqualTo("accepted");
        Tests.until(() -> observed.stream().anyMatch(seen -> seen.contains("/open/job")));
        app.bean(Servlets.class).go.complete(null);
        assertThat(app.bean(Servlets.class).outcome.join()).isEqualTo("ran");
    }

    @Test
    void aJobWithACopyOfTheRequestReadsItWhileItLastsAndLeavesItsResponseAlone() {
        HttpResponse<String> response = enveloped.get("/open/job?later=false", "X-Api-Key", "k");
        assertThat(response.body()).isEqualTo("ran");
        assertThat(header(response, "X-RateLimit-Limit")).isNull();
        assertThat(enveloped.limiter().peek("job", List.of("127.0.0.1", "k")).remaining())
                .isEqualTo(99);
    }

    @Test
    void theApplicationsHandlerMayChooseAViewAlsoForAFilter() {
        try (App own = start(Page.class)) {
            for (String path : List.of("/open/plain", "/open/path")) {
                assertThat(refusal(own, path))
                        .extracting(HttpResponse::statusCode, HttpResponse::body)
                        .containsExactly(429, "Busy");
            }
        }
    }

    @ParameterizedTest
    @ValueSource(classes = {JettyServletWebServerFactory.class, UndertowServletWebServerFactory.class})
    void otherServersAnswerAlike(Class<?> server) {
        try (App own = start(server)) {
            for (String path : List.of("/open/writer", "/secured/path", "/filtered")) {
                assertThat(refusal(own, path))
                        .extracting(HttpResponse::statusCode, r -> header(r, "Content-Type"))
                        .containsExactly(429, "application/problem+json");
                assertThat(refusal(own, path, "Accept", BROWSER))
                        .extracting(
                                HttpResponse::statusCode, HttpResponse::body, r -> header(r, "X-RateLimit-Remaining"))
                        .containsExactly(429, "<h1>Slow down</h1>\n", "0");
            }
            assertAJobRunsAfterTheResponse(own);
        }
    }

    @Test
    void withNoErrorPageAtAllABrowserStillGetsThe429() {
        try (App own = App.with(Api.class, Gate.class, Caller.class)
                .set("server.error.whitelabel.enabled=false")
                .full(WebApplicationType.SERVLET)
                .start()) {
            HttpResponse<String> refused = refusal(own, "/open/plain", "Accept", BROWSER);
            assertThat(refused.statusCode()).isEqualTo(429);
            assertThat(refused.body()).contains("\"status\":429");
        }
    }
}
