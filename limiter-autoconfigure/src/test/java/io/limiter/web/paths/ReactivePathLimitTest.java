package io.limiter.web.paths;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.support.App;
import io.limiter.support.OnNetty;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.boot.WebApplicationType;
import org.springframework.cloud.context.environment.EnvironmentChangeEvent;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.MapPropertySource;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.reactive.EnableWebFluxSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.core.userdetails.ReactiveUserDetailsService;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.security.web.server.firewall.ServerWebExchangeFirewall;
import org.springframework.web.cors.reactive.CorsWebFilter;
import reactor.core.publisher.Mono;

class ReactivePathLimitTest extends PathLimitContract {

    @EnableWebFluxSecurity
    static class DefaultSecurity {
        @Bean
        ReactiveUserDetailsService users(Accounts accounts) {
            return name -> Mono.justOrEmpty(accounts.find(name));
        }
    }

    static class Chain {
        @Bean
        SecurityWebFilterChain chain(ServerHttpSecurity http) {
            return http.authorizeExchange(exchanges -> exchanges
                            .pathMatchers("/secure/**")
                            .authenticated()
                            .anyExchange()
                            .permitAll())
                    .csrf(csrf -> csrf.disable())
                    .httpBasic(Customizer.withDefaults())
                    .formLogin(Customizer.withDefaults())
                    .build();
        }

        @Bean
        ServerWebExchangeFirewall noFirewall() {
            return ServerWebExchangeFirewall.INSECURE_NOOP;
        }
    }

    static class CertificatesOnly {
        @Bean
        SecurityWebFilterChain chain(ServerHttpSecurity http) {
            return http.x509(Customizer.withDefaults()).build();
        }
    }

    static class Cors {
        @Bean
        CorsWebFilter corsFilter() {
            return new CorsWebFilter(_ -> allowingShop());
        }
    }

    @Override
    App.Builder withCorsFilter() {
        return App.with(OnNetty.class, Cors.class).full(WebApplicationType.REACTIVE);
    }

    @Override
    App.Builder application() {
        return App.with(OnNetty.class, DefaultSecurity.class, Chain.class).full(WebApplicationType.REACTIVE);
    }

    @Test
    void theDefaultChainIsGuardedAlsoFromARefreshOn() {
        Map<String, Object> added = new ConcurrentHashMap<>();
        try (App other = App.with(OnNetty.class, DefaultSecurity.class, Accounts.class)
                .full(WebApplicationType.REACTIVE)
                .source(new MapPropertySource("added", added))
                .start()) {
            Stream.of("logins=true", "max=1", "window=1h")
                    .map(setting -> setting.split("=", 2))
                    .forEach(setting -> added.put("limiter.limits.login." + setting[0], setting[1]));
            other.context().publishEvent(new EnvironmentChangeEvent(Set.of()));
            assertThat(other.statuses(2, "/page", "Authorization", basic("ann", "guess")))
                    .containsExactly(401, 429);
        }
    }

    @Test
    void aLoginGuardStopsStartupWhereNoLoginHasAPassword() {
        assertThat(App.with(OnNetty.class, DefaultSecurity.class, CertificatesOnly.class, Accounts.class)
                        .full(WebApplicationType.REACTIVE)
                        .source(yaml("limiter.limits.login: { logins: true, max: 1, window: 1h }"))
                        .mistake())
                .contains("limiter.limits.login.logins", "no form or Basic login");
    }
}
