package io.limiter.web;

import static io.limiter.web.HttpContract.header;
import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Charge;
import io.limiter.RateLimitExceededException;
import io.limiter.RateLimited;
import io.limiter.support.App;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.QueryParam;
import jakarta.ws.rs.core.Response;
import jakarta.ws.rs.ext.ExceptionMapper;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.glassfish.jersey.server.ResourceConfig;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.WebApplicationType;
import org.springframework.context.annotation.Bean;
import org.springframework.http.HttpHeaders;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configuration.EnableWebSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.stereotype.Component;

class JerseyTest {

    @Component
    @Path("/")
    public static class Resource {
        @Autowired
        RefusalContract.Gate gate;

        @GET
        @Path("ip")
        @RateLimited(name = "ip", key = "#clientIp", max = 1, window = "1h")
        public String ip() {
            return "ok";
        }

        @GET
        @Path("me")
        @RateLimited(name = "me", key = "#principalName", max = 1, window = "1h")
        public String me() {
            return "ok";
        }

        @GET
        @Path("login")
        @RateLimited(name = "login", max = 1, window = "1h", charge = Charge.ON_FAILURE)
        public Response login(@QueryParam("status") int status) {
            return Response.status(status).entity("done").build();
        }

        @GET
        @Path("wrapped")
        public String wrapped(@QueryParam("checked") boolean checked) throws ExecutionException {
            try {
                return gate.pass();
            } catch (RateLimitExceededException refusal) {
                if (checked) {
                    throw new ExecutionException(refusal);
                }
                throw new IllegalStateException(refusal);
            }
        }

        @GET
        @Path("broken")
        public String broken() {
            throw new IllegalStateException();
        }
    }

    public static class CatchAll implements ExceptionMapper<Exception> {
        @Override
        public Response toResponse(Exception failure) {
            return Response.serverError().entity("catch-all").build();
        }
    }

    public static class Envelope implements ExceptionMapper<RateLimitExceededException> {
        @Override
        public Response toResponse(RateLimitExceededException refusal) {
            return Response.status(429).entity("own").build();
        }
    }

    static class Plain extends ResourceConfig {
        Plain() {
            super(Resource.class, CatchAll.class);
        }
    }

    static class Enveloped extends ResourceConfig {
        Enveloped() {
            super(Resource.class, CatchAll.class, Envelope.class);
        }
    }

    @EnableWebSecurity
    static class Users {
        @Bean
        SecurityFilterChain security(HttpSecurity http) throws Exception {
            return http.httpBasic(Customizer.withDefaults())
                    .userDetailsService(name ->
                            User.withUsername(name).password("{noop}secret").build())
                    .build();
        }
    }

    private static String basic(String user) {
        return "Basic " + HttpHeaders.encodeBasicAuth(user, "secret", null);
    }

    private static App start(Class<?> application, String path) {
        return App.with(application, Resource.class, RefusalContract.Gate.class, Users.class)
                .set(
                        "spring.jersey.application-path=" + path,
                        "spring.web.resources.static-locations=classpath:/refusals/",
                        "limiter.trusted-proxies=127.0.0.1")
                .full(WebApplicationType.SERVLET)
                .start();
    }

    @Test
    void aResourceHasItsOwnKeysAndA429() {
        try (App app = start(Plain.class, "/api")) {
            assertThat(Stream.of("192.0.2.1", "192.0.2.2", "192.0.2.1")
                            .map(client -> app.get("/api/ip", "X-Forwarded-For", client)
                                    .statusCode()))
                    .containsExactly(200, 200, 429);
            assertThat(Stream.of("ann", "bob", "ann")
                            .map(user -> app.get("/api/me", "Authorization", basic(user))
                                    .statusCode()))
                    .containsExactly(200, 200, 429);
            HttpResponse<String> refused = app.get("/api/ip", "X-Forwarded-For", "192.0.2.1");
            assertThat(refused.body()).contains("\"status\":429");
            assertThat(header(refused, "Content-Type")).isEqualTo("application/problem+json");
            assertThat(header(refused, "Retry-After")).matches("3\\d{3}");
            assertThat(header(refused, "X-RateLimit-Remaining")).isEqualTo("0");

            assertThat(Stream.of(false, true)
                            .map(checked ->
                                    app.get("/api/wrapped?checked=" + checked).statusCode()))
                    .containsOnly(429);
            assertThat(app.get("/api/broken").body()).isEqualTo("catch-all");
            assertThat(app.get("/api/wrapped", "Accept", RefusalContract.BROWSER))
                    .extracting(HttpResponse::statusCode, HttpResponse::body)
                    .containsExactly(429, "<h1>Slow down</h1>\n");
            assertThat(Stream.of(200, 200, 401, 200)
                            .map(status ->
                                    app.get("/api/login?status=" + status).statusCode()))
                    .containsExactly(200, 200, 401, 429);
        }
    }

    @Test
    void theApplicationsMapperChoosesTheBodyAndTheLimiterSetsTheHeaders() {
        try (App app = start(Enveloped.class, "/")) {
            app.get("/ip");
            for (String path : List.of("/ip", "/wrapped")) {
                assertThat(app.get(path))
                        .extracting(
                                HttpResponse::statusCode, HttpResponse::body, r -> header(r, "X-RateLimit-Remaining"))
                        .containsExactly(429, "own", "0");
            }
        }
    }
}
