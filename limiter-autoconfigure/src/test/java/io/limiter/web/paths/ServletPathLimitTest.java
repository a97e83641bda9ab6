package io.limiter.web.paths;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.support.App;
import io.limiter.support.Tests;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configuration.EnableWebSecurity;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.core.userdetails.UsernameNotFoundException;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.firewall.FirewalledRequest;
import org.springframework.security.web.firewall.HttpFirewall;
import org.springframework.stereotype.Controller;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.filter.CorsFilter;
import org.springframework.web.servlet.config.annotation.EnableWebMvc;

class ServletPathLimitTest extends PathLimitContract {

    @EnableWebSecurity
    static class Security {
        @Bean
        SecurityFilterChain chain(HttpSecurity http) throws Exception {
            return http.authorizeHttpRequests(requests -> requests.requestMatchers("/secure/**")
                            .authenticated()
                            .anyRequest()
                            .permitAll())
                    .csrf(csrf -> csrf.disable())
                    .httpBasic(Customizer.withDefaults())
                    .formLogin(Customizer.withDefaults())
                    .build();
        }

        @Bean
        UserDetailsService users(Accounts accounts) {
            return name ->
                    Optional.ofNullable(accounts.find(name)).orElseThrow(() -> new UsernameNotFoundException(name));
        }

        @Bean
        HttpFirewall noFirewall() {
            return new HttpFirewall() {
                @Override
                public FirewalledRequest getFirewalledRequest(HttpServletRequest request) {
                    return new FirewalledRequest(request) {
                        @Override
                        public void reset() {}
                    };
                }

                @Override
                public HttpServletResponse getFirewalledResponse(HttpServletResponse response) {
                    return response;
                }
            };
        }
    }

    @Controller
    static class Forwards {
        @GetMapping({"/api/old", "/old"})
        String forward() {
            return "forward:/api/new";
        }

        @GetMapping("/status/on-success/timeout")
        DeferredResult<String> timeout() {
            return new DeferredResult<>(50L);
        }
    }

    @EnableWebMvc
    static class OwnMvc {}

    static class Cors {
        @Bean
        CorsFilter corsFilter() {
            return new CorsFilter(_ -> allowingShop());
        }
    }

    @Override
    App.Builder withCorsFilter() {
        return App.with(Cors.class).full(WebApplicationType.SERVLET);
    }

    @Override
    App.Builder application() {
        return App.with(Security.class, Forwards.class).full(WebApplicationType.SERVLET);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/api/old", "/old"})
    void aForwardedRequestCountsOnce(String path) {
        assertThat(statuses(path, path, path)).containsExactly(200, 200, 429);
    }

    @Test
    void aRequestThatTimesOutStaysCharged() {
        assertThat(statuses("/status/on-success/timeout", "/status/on-success/now/200"))
                .containsExactly(503, 429);
    }

    @Test
    void patternsLeaveOutTheContextPathAndLoginsAreGuardedUnderEnableWebMvc(CapturedOutput output) {
        try (App other = application()
                .add(Api.class, Accounts.class, OwnMvc.class)
                .set("server.servlet.context-path=/shop", "spring.main.lazy-initialization=true")
                .source(yaml("""
                        limiter.limits:
                          api: { paths: [/api/**, /shop/**], max: 3, window: 1h }
                          login: { logins: true, max: 1, window: 1h }
                        """))
                .start()) {
            Stream.of("/shop/api/x", "/%73hop/api/x", "/shop/../shop/api/x").forEach(other::get);
            assertThat(other.get("/shop/api/x").statusCode()).isEqualTo(429);
            assertThat(output).contains("applies to /shop/shop/**");
            assertThat(other.statuses(2, "/shop/secure/page", "Authorization", basic("ann", "guess")))
                    .containsExactly(401, 429);
        }
    }

    @Test
    void loginsAreGuardedOnAManagementPortToo() {
        try (App other = application()
                .add(Accounts.class)
                .set("management.server.port=0", "management.server.address=127.0.0.1")
                .source(yaml("limiter.limits.login: { logins: true, max: 1, window: 1h }"))
                .start()) {
            HttpRequest guess = HttpRequest.newBuilder(URI.create("http://127.0.0.1:"
                            + other.context().getEnvironment().getProperty("local.management.port")
                            + "/actuator/health"))
                    .header("Authorization", basic("ann", "guess"))
                    .build();
            HttpClient client = HttpClient.newHttpClient();
            assertThat(Stream.generate(() -> Tests.get(() -> client.send(guess, BodyHandlers.discarding()))
                                    .statusCode())
                            .limit(2))
                    .containsExactly(401, 429);
            assertThat(other.bean(Accounts.class).lookups).hasValue(1);
        }
    }

    @Test
    void aLoginGuardWithNoLoginStopsStartup() {
        assertThat(App.with()
                        .full(WebApplicationType.SERVLET)
                        .source(yaml("limiter.limits.login: { logins: true, max: 1, window: 1h }"))
                        .mistake())
                .contains("limiter.limits.login.logins", "no form or Basic login");
    }
}
