package io.limiter.observe;

import io.limiter.support.App;
import org.springframework.boot.WebApplicationType;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.annotation.web.reactive.EnableWebFluxSecurity;
import org.springframework.security.core.userdetails.MapReactiveUserDetailsService;
import org.springframework.security.core.userdetails.User;

class WebFluxEndpointTest extends EndpointContract {

    @EnableWebFluxSecurity
    static class Security {

        @Bean
        MapReactiveUserDetailsService users() {
            return new MapReactiveUserDetailsService(
                    User.withUsername("ann").password("{noop}pw").build());
        }
    }

    @Override
    App.Builder application() {
        return App.with().full(WebApplicationType.REACTIVE);
    }

    @Override
    Class<?> security() {
        return Security.class;
    }
}
