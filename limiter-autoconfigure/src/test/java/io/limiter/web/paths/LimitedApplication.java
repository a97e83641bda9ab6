package io.limiter.web.paths;

import io.limiter.RateLimited;
import io.limiter.support.App;
import io.limiter.support.Tests;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.cloud.context.environment.EnvironmentChangeEvent;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.PropertySource;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.core.io.ClassPathResource;
import org.springframework.http.ResponseEntity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetails;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** One application with Spring Security, whose limits are in path-limits.yml. Each test has paths of its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class LimitedApplication {

    static final String PASSWORD = "open-sesame";
    static final String FROM = "X-Forwarded-For";

    private final AtomicInteger clients = new AtomicInteger();
    final Map<String, Object> live = new ConcurrentHashMap<>();
    App app;

    abstract App.Builder application();

    @RestController
    static class Api {
        final AtomicInteger runs = new AtomicInteger();
        volatile Sinks.Many<String> events;

        @RequestMapping({"/api/**", "/secure/**", "/t/**", "/tenants/{tenant}/**"})
        String any() {
            runs.incrementAndGet();
            return "ok";
        }

        @GetMapping({"/status/{limit}/now/{status}"})
        ResponseEntity<String> now(@PathVariable int status) {
            if (status == 500) {
                throw new IllegalStateException("expected");
            }
            return ResponseEntity.status(status).body("ok");
        }

        @GetMapping({"/status/{limit}/later/{status}"})
        Mono<ResponseEntity<String>> later(@PathVariable int status) {
            return Mono.delay(Duration.ofMillis(10)).map(_ -> now(status));
        }

        @GetMapping(path = "/slots/stream", produces = "text/event-stream")
        Flux<String> stream() {
            return events.asFlux().startWith("first");
        }

        @GetMapping("/slots/quick")
        String quick() {
            return "ok";
        }
    }

    @RestController
    static class Annotated {
        @GetMapping({"/both/in", "/outside"})
        @RateLimited(name = "annotated-too", key = "#clientIp", max = 2, window = "1h")
        String both() {
            return "ok";
        }
    }

    /** Every account but nobody's exists. It counts how often a password is checked. */
    static class Accounts {
        final AtomicInteger lookups = new AtomicInteger();

        UserDetails find(String name) {
            lookups.incrementAndGet();
            return name.startsWith("nobody")
                    ? null
                    : User.withUsername(name).password("{noop}" + PASSWORD).build();
        }
    }

    static PropertySource<?> yaml(String text) {
        return Tests.get(() -> new YamlPropertySourceLoader()
                        .load("text", new ByteArrayResource(text.getBytes(StandardCharsets.UTF_8))))
                .get(0);
    }

    static String basic(String name, String password) {
        return "Basic " + Base64.getEncoder().encodeToString((name + ":" + password).getBytes(StandardCharsets.UTF_8));
    }

    @BeforeAll
    void start() throws IOException {
        app = application()
                .add(Api.class, Annotated.class, Accounts.class)
                .set(
                        "management.endpoints.web.exposure.include=ratelimits",
                        "management.endpoint.ratelimits.access=unrestricted")
                .source(new YamlPropertySourceLoader()
                        .load("limits", new ClassPathResource("path-limits.yml"))
                        .get(0))
                .source(new MapPropertySource("live", live))
                .start();
    }

    @AfterAll
    void stop() {
        app.close();
    }

    /** An address that has made no request yet. */
    String newClient() {
        int number = clients.incrementAndGet();
        return "10.1." + number / 256 + "." + number % 256;
    }

    /** The statuses of these requests from one new client. Each is a path, or a method and a path. */
    List<Integer> statuses(String... requests) {
        String client = newClient();
        return Stream.of(requests)
                .map(request -> (request.startsWith("/") ? "GET " + request : request).split(" "))
                .map(parts -> app.send(parts[0], parts[1], null, FROM, client).statusCode())
                .toList();
    }

    void refresh() {
        app.context().publishEvent(new EnvironmentChangeEvent(Set.of()));
    }
}
