package io.limiter.observe;

import io.limiter.support.App;
import org.springframework.boot.WebApplicationType;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configuration.EnableWebSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.provisioning.InMemoryUserDetailsManager;
import org.springframework.security.web.SecurityFilterChain;

class MvcEndpointTest extends EndpointContract {

    @EnableWebSecurity
    static class Security {

        @Bean
        SecurityFilterChain chain(HttpSecurity http) throws Exception {
            return http.authorizeHttpRequests(requests -> requests.anyRequest().authenticated())
                    .httpBasic(Customizer.withDefaults())
                    .userDetailsService(new InMemoryUserDetailsManager(
                            User.withUsername("ann").password("{noop}pw").build()))
                    .build();
        }
    }

    @Override
    App.Builder application() {
        return App.with().full(WebApplicationType.SERVLET);
    }

    @Override
    Class<?> security() {
        return Security.class;
    }
}
