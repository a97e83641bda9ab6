package io.limiter.web;

import static org.assertj.core.api.Assertions.assertThat;

import com.jayway.jsonpath.DocumentContext;
import com.jayway.jsonpath.JsonPath;
import io.limiter.Charge;
import io.limiter.RateLimited;
import io.limiter.support.App;
import io.swagger.v3.oas.annotations.responses.ApiResponse;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.springframework.boot.WebApplicationType;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

class OpenApiTest {

    @RestController
    static class Api {
        @GetMapping("/limited")
        @RateLimited(max = 1, window = "1h")
        String limited() {
            return "ok";
        }

        @GetMapping("/documented")
        @ApiResponse(responseCode = "429", description = "Own words")
        @RateLimited(max = 1, window = "1h", charge = Charge.ON_FAILURE)
        String documented() {
            return "ok";
        }

        @GetMapping("/shadow")
        @RateLimited(name = "shadow", max = 1, window = "1h")
        String shadow() {
            return "ok";
        }

        @GetMapping({"/free", "/users/{id}", "/orders/{number}", "/orders/new"})
        String get() {
            return "ok";
        }

        @PostMapping("/users/{id}")
        String post() {
            return "ok";
        }
    }

    @Test
    void limitedOperationsAndNoOthersShowThe429AndItsHeaders() {
        try (App app = App.with(Api.class)
                .set(
                        "springdoc.api-docs.enabled=true",
                        "limiter.limits.shadow.shadow=true",
                        "limiter.limits.users.paths=/users/*,/orders/{id:[0-9]{1,9}}",
                        "limiter.limits.users.methods=GET",
                        "limiter.limits.users.max=1",
                        "limiter.limits.users.window=1h")
                .full(WebApplicationType.SERVLET)
                .start()) {
            DocumentContext api = JsonPath.parse(app.get("/v3/api-docs").body());
            Function<String, Set<String>> names =
                    path -> api.<Map<String, Object>>read("$.paths" + path).keySet();
            for (String limited : List.of(
                    "['/limited'].get.responses",
                    "['/users/{id}'].get.responses",
                    "['/orders/{number}'].get.responses")) {
                assertThat(names.apply(limited + ".429.headers"))
                        .containsOnly("Retry-After", "X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset");
                assertThat(names.apply(limited + ".200.headers")).hasSize(3).doesNotContain("Retry-After");
                assertThat(names.apply(limited + ".429.content")).containsOnly("application/problem+json");
                assertThat(api.<String>read("$.paths" + limited + ".429.headers.Retry-After.schema.type"))
                        .isEqualTo("integer");
            }
            assertThat(api.<String>read("$.paths['/documented'].get.responses.429.description"))
                    .isEqualTo("Own words");
            assertThat(names.apply("['/documented'].get.responses.429.headers")).containsOnly("Retry-After");
            for (String free :
                    List.of("['/free'].get", "['/shadow'].get", "['/users/{id}'].post", "['/orders/new'].get")) {
                assertThat(names.apply(free + ".responses")).containsOnly("200");
            }
        }
    }
}
