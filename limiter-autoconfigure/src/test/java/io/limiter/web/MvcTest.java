package io.limiter.web;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Charge;
import io.limiter.RateLimited;
import io.limiter.support.AllStrategies;
import io.limiter.support.App;
import io.limiter.support.Tests;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.security.Principal;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.boot.web.embedded.jetty.JettyServletWebServerFactory;
import org.springframework.boot.web.embedded.tomcat.TomcatServletWebServerFactory;
import org.springframework.boot.web.embedded.undertow.UndertowServletWebServerFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.stereotype.Controller;
import org.springframework.validation.BindingResult;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.ModelAttribute;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.context.request.async.WebAsyncTask;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.RouterFunctions;
import org.springframework.web.servlet.function.ServerResponse;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;
import reactor.core.publisher.Mono;

class MvcTest extends HttpContract {

    static class Users {
        @Bean
        Filter userFromHeader() {
            return (request, response, chain) -> chain.doFilter(
                    new HttpServletRequestWrapper((HttpServletRequest) request) {
                        @Override
                        public Principal getUserPrincipal() {
                            String name = getHeader("X-User");
                            return name == null ? null : () -> name;
                        }
                    },
                    response);
        }
    }

    static class Routes {

        @Bean
        RouterFunction<ServerResponse> routes(Functional handlers) {
            return RouterFunctions.route()
                    .GET(
                            "/fn",
                            request -> handlers.login(
                                    Integer.parseInt(request.param("status").orElseThrow())))
                    .GET(
                            "/fn-{kind}",
                            request -> handlers.later(
                                    request.pathVariable("kind"),
                                    request.param("user").orElseThrow(),
                                    request.param("fail").orElseThrow().equals("true")))
                    .build();
        }
    }

    static class Functional {

        @RateLimited(max = 1, window = "1h", charge = Charge.ON_FAILURE)
        public ServerResponse login(int status) {
            return ServerResponse.status(status).build();
        }

        @Streamed
        public ServerResponse later(String kind, String user, boolean fail) {
            return switch (kind) {
                case "async" ->
                    ServerResponse.async(Mono.delay(Duration.ofMillis(20))
                            .map(_ -> ServerResponse.status(fail ? 401 : 200).build()));
                case "sse" ->
                    ServerResponse.sse(events -> stream(fail).subscribe(null, events::error, events::complete));
                default -> ServerResponse.ok().contentType(MediaType.TEXT_PLAIN).body(stream(fail));
            };
        }
    }

    @Controller
    static class Pages {

        @GetMapping("/page")
        @RateLimited(max = 1, window = "1h", charge = Charge.ON_FAILURE, failureIf = "#result.endsWith('error')")
        String page(@RequestParam String next) {
            return "redirect:/" + next;
        }

        @GetMapping("/model")
        @RateLimited(
                max = 2,
                window = "1h",
                charge = Charge.ON_FAILURE,
                failureIf = "#result.viewName == 'redirect:/no'")
        ModelAndView model(@RequestParam String next) {
            ModelAndView page = new ModelAndView("redirect:/" + next);
            if (next.equals("denied")) {
                page.setView((_, _, _) -> {});
                page.setStatus(HttpStatus.UNAUTHORIZED);
            }
            return page;
        }

        @GetMapping("/order")
        @RateLimited(max = 1, window = "1h", charge = Charge.ON_SUCCESS)
        String order(@ModelAttribute("order") Form order, BindingResult errors) {
            return "redirect:/" + (errors.hasErrors() ? "again" : "done");
        }
    }

    @RestController
    static class Servlets {

        private static final Executor LATER = CompletableFuture.delayedExecutor(20, TimeUnit.MILLISECONDS);

        @GetMapping("/emitter")
        @Streamed
        SseEmitter emitter(@RequestParam String user, @RequestParam boolean fail) {
            SseEmitter emitter = new SseEmitter();
            stream(fail).subscribe(null, emitter::completeWithError, emitter::complete);
            return emitter;
        }

        @GetMapping("/download")
        @Streamed
        ResponseEntity<StreamingResponseBody> download(@RequestParam String user, @RequestParam boolean fail) {
            return ResponseEntity.ok(_ -> stream(fail).blockLast());
        }

        @GetMapping("/nested")
        @Streamed
        Callable<SseEmitter> nested(@RequestParam String user, @RequestParam boolean fail) {
            return () -> emitter(user, fail);
        }

        @GetMapping("/status-in-task")
        @Streamed
        WebAsyncTask<String> statusInTask(
                @RequestParam String user, @RequestParam boolean fail, HttpServletResponse response) {
            return new WebAsyncTask<>(() -> answer(response, fail));
        }

        @GetMapping("/status-in-future")
        @Streamed
        CompletableFuture<String> statusInFuture(
                @RequestParam String user, @RequestParam boolean fail, HttpServletResponse response) {
            return CompletableFuture.supplyAsync(() -> answer(response, fail), LATER);
        }

        @GetMapping("/own-async")
        @Streamed
        void ownAsync(
                @RequestParam String user,
                @RequestParam boolean fail,
                HttpServletRequest request,
                HttpServletResponse response) {
            AsyncContext context = request.startAsync();
            LATER.execute(() -> {
                answer(response, fail);
                context.complete();
            });
        }

        static String answer(HttpServletResponse response, boolean fail) {
            response.setStatus(fail ? 401 : 200);
            return "done";
        }

        @GetMapping("/raw")
        @RateLimited(max = 1, window = "1h", charge = Charge.ON_FAILURE)
        void raw(HttpServletResponse response, @RequestParam int status) {
            response.setStatus(status);
        }

        @GetMapping("/callable")
        @RateLimited(max = 1, window = "1h", charge = Charge.ON_SUCCESS)
        Callable<ResponseEntity<String>> callable(@RequestParam int status) {
            return () -> ResponseEntity.status(status).build();
        }

        @GetMapping("/deferred")
        @RateLimited(key = "#headers['X-Api-Key']", max = 1, window = "1h", charge = Charge.ON_SUCCESS)
        DeferredResult<ResponseEntity<String>> deferred(@RequestParam int status) {
            DeferredResult<ResponseEntity<String>> result = new DeferredResult<>(status == 0 ? 1L : 60_000L);
            if (status > 0) {
                CompletableFuture.runAsync(() -> result.setErrorResult(
                        status == 500
                                ? new IllegalStateException()
                                : ResponseEntity.status(status).build()));
            }
            return result;
        }

        @GetMapping("/bound")
        @RateLimited(max = 9, window = "1h")
        CompletableFuture<Boolean> bound() {
            return CompletableFuture.completedFuture(RequestContextHolder.getRequestAttributes() != null);
        }
    }

    @Override
    App.Builder application(Class<?>... beans) {
        return App.with(beans)
                .add(Users.class, Servlets.class, Routes.class, Functional.class, Pages.class)
                .full(WebApplicationType.SERVLET);
    }

    @Test
    void aStatusSetOnTheResponseIsAFailure() {
        assertThat(Stream.of(200, 200, 401, 200)
                        .map(status -> app.get("/raw?status=" + status).statusCode()))
                .containsExactly(200, 200, 401, 429);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/callable", "/deferred"})
    void theChargeFollowsALaterResult(String path) {
        List<Integer> statuses = Stream.of(409, path.equals("/deferred") ? 500 : -1, 200, 200)
                .map(status ->
                        app.get(path + "?status=" + status, "X-Api-Key", "a").statusCode())
                .toList();
        assertThat(statuses).containsExactly(409, 500, 200, 429);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/emitter",
                "/download",
                "/nested",
                "/status-in-task",
                "/status-in-future",
                "/own-async",
                "/fn-async",
                "/fn-sse"
            })
    void whatMvcFinishesLaterIsChargedByItsEnd(String path) {
        assertChargedByItsEnd(path);
    }

    @Test
    void aViewIsJudgedByFailureIfByItsStatusOrByItsForm() {
        assertThat(Stream.of("home", "home", "error", "home")
                        .map(next -> app.get("/page?next=" + next).statusCode()))
                .containsExactly(302, 302, 302, 429);
        assertThat(Stream.of("home", "no", "home", "denied", "home")
                        .map(next -> app.get("/model?next=" + next).statusCode()))
                .containsExactly(302, 302, 302, 401, 429);
        assertThat(Stream.of("many", "many", "3", "3")
                        .map(amount -> app.get("/order?amount=" + amount).statusCode()))
                .containsExactly(302, 302, 302, 429);
    }

    @Test
    void aGracefulShutdownDoesNotWaitForAWaiter() {
        App own = application(Api.class)
                .set(
                        "server.shutdown=graceful",
                        "spring.lifecycle.timeout-per-shutdown-phase=1h",
                        "limiter.limits.api-plain.max=1",
                        "limiter.limits.api-plain.max-wait=90m")
                .start();
        own.get("/plain?user=u");
        // Only one of the two can be served in time. When the other has been refused, that one is waiting.
        List<CompletableFuture<Integer>> calls = Stream.generate(() -> CompletableFuture.supplyAsync(
                        () -> own.get("/plain?user=u").statusCode(), task -> new Thread(task).start()))
                .limit(2)
                .toList();
        Tests.until(() -> calls.stream().anyMatch(CompletableFuture::isDone));

        own.close();

        assertThat(calls).map(CompletableFuture::join).containsExactly(429, 429);
    }

    @Test
    void aDeferredResultThatTimesOutIsNotRefunded() {
        assertThat(app.get("/deferred?status=0", "X-Api-Key", "slow").statusCode())
                .isEqualTo(500);
        assertThat(app.get("/deferred?status=200", "X-Api-Key", "slow").statusCode())
                .isEqualTo(429);
    }

    @Test
    void aFutureHandlerStaysOnItsRequestsThread() {
        assertThat(app.get("/bound").body()).isEqualTo("true");
    }

    @ParameterizedTest
    @CsvSource({
        "Tomcat, none, false",
        "Tomcat, none, true",
        "Tomcat, framework, false",
        "Tomcat, framework, true",
        "Jetty, native, false",
        "Jetty, native, true",
        "Undertow, native, false",
        "Undertow, native, true"
    })
    void noClientChoosesItsOwnKey(String server, String strategy, boolean behindProxy) {
        Class<?> factory = Map.of(
                        "Tomcat",
                        TomcatServletWebServerFactory.class,
                        "Jetty",
                        JettyServletWebServerFactory.class,
                        "Undertow",
                        UndertowServletWebServerFactory.class)
                .get(server);
        assertOneKey(application(Api.class, factory), strategy, behindProxy);
    }

    @Test
    void tomcatsOwnTrustListIsRespected() {
        try (App own = application(Api.class)
                .set("server.forward-headers-strategy=native")
                .start()) {
            IntStream.range(1, 4).forEach(i -> own.get("/ip", "X-Forwarded-For", "198.51.100." + i + ", 203.0.113.7"));
            assertThat(own.keys("api-ip")).singleElement().asString().endsWith("{203.0.113.7}");
        }
    }

    @AllStrategies
    void aThousandRequestsOverTwoInstancesRunExactlyAHundred(String strategy) {
        try (App one = application(Api.class)
                        .set(
                                "limiter.strategy=fixed-window",
                                "limiter.limits.api-plain.strategy=" + strategy,
                                "limiter.limits.api-plain.max=100",
                                "limiter.limits.api-plain.window=3000d")
                        .start();
                App two = one.twin()) {
            List<Integer> statuses = Tests.race(
                    1000, i -> (i % 2 == 0 ? one : two).get("/plain?user=u").statusCode());
            assertThat(List.of(Collections.frequency(statuses, 200), Collections.frequency(statuses, 429)))
                    .containsExactly(100, 900);
        }
    }
}
