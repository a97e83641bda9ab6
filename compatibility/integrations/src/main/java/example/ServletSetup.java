package example;

import io.limiter.RateLimited;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import org.glassfish.jersey.server.ResourceConfig;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.stereotype.Component;

@Configuration
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
public class ServletSetup {

    @Bean
    SecurityFilterChain security(HttpSecurity http) throws Exception {
        return http.authorizeHttpRequests(requests -> requests.requestMatchers(
                                request -> request.getRequestURI().matches("/error|/private.*"))
                        .authenticated()
                        .anyRequest()
                        .permitAll())
                .cors(cors ->
                        cors.configurationSource(request -> IntegrationsApplication.cors(request.getRequestURI())))
                .csrf(csrf -> csrf.disable())
                .formLogin(Customizer.withDefaults())
                .build();
    }

    @Bean
    ResourceConfig jersey() {
        return new ResourceConfig(Resource.class);
    }

    @Component
    @Path("hello")
    public static class Resource {

        @GET
        @RateLimited(key = "#clientIp", max = 5, window = "1h")
        public String hello() {
            return "hello";
        }
    }
}
