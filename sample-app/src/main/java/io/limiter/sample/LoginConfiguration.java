package io.limiter.sample;

import java.util.Locale;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.HttpStatus;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.web.SecurityFilterChain;

/** A form login of Spring Security. It has no code for the limiter: its guard is in application.yml. */
@Configuration(proxyBeanMethods = false)
class LoginConfiguration {

    /** It answers with a status and needs no CSRF token, so that curl can try it. */
    @Bean
    SecurityFilterChain login(HttpSecurity http) throws Exception {
        return http.securityMatcher("/login")
                .csrf(csrf -> csrf.disable())
                .formLogin(form -> form.usernameParameter("name")
                        .successHandler((_, response, _) -> response.setStatus(HttpStatus.NO_CONTENT.value()))
                        .failureHandler((_, response, _) -> response.setStatus(HttpStatus.UNAUTHORIZED.value())))
                .build();
    }

    /** Stands in for the user store. Every account's password is {@code open-sesame}. */
    @Bean
    UserDetailsService accounts() {
        return name -> User.withUsername(name.toLowerCase(Locale.ROOT))
                .password("{noop}open-sesame")
                .build();
    }
}
