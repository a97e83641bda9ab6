package io.limiter.web.paths;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.support.App;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import java.util.stream.Stream;
import org.glassfish.jersey.server.ResourceConfig;
import org.junit.jupiter.api.Test;
import org.springframework.boot.WebApplicationType;

class JerseyPathLimitTest {

    @Path("/api/x")
    public static class Resource {
        @GET
        public String get() {
            return "ok";
        }
    }

    static class Resources extends ResourceConfig {
        Resources() {
            register(Resource.class);
        }
    }

    @Test
    void aPathLimitNeedsNoDispatcherServlet() {
        try (App app = App.with(Resources.class)
                .full(WebApplicationType.SERVLET)
                .set("spring.autoconfigure.exclude="
                        + "org.springframework.boot.actuate.autoconfigure.web.server.ManagementContextAutoConfiguration,"
                        + "org.springframework.boot.autoconfigure.web.servlet.DispatcherServletAutoConfiguration,"
                        + "org.springframework.boot.autoconfigure.web.servlet.WebMvcAutoConfiguration,"
                        + "org.springframework.boot.autoconfigure.web.servlet.error.ErrorMvcAutoConfiguration")
                .source(LimitedApplication.yaml("limiter.limits.api: { paths: /api/x, max: 3, window: 1h }"))
                .start()) {
            assertThat(Stream.of("/api/x", "/api/x/", "/api;a=1/x", "/api/x")
                            .map(path -> app.get(path).statusCode()))
                    .containsExactly(200, 200, 200, 429);
            assertThat(app.get("/api/x").headers().firstValue("Retry-After")).isPresent();
        }
    }
}
