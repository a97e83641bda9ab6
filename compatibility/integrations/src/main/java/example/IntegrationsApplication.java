package example;

import io.limiter.RateLimitExceededException;
import io.limiter.RateLimited;
import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Profile;
import org.springframework.graphql.data.method.annotation.QueryMapping;
import org.springframework.web.bind.annotation.CrossOrigin;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.cors.CorsConfiguration;
import reactor.core.publisher.Mono;

/** Runs on either web stack, with Spring Security, GraphQL and springdoc. */
@SpringBootApplication
@RestController
public class IntegrationsApplication {

    public static void main(String[] arguments) {
        SpringApplication.run(IntegrationsApplication.class, arguments);
    }

    /** What Spring Security allows on a path. */
    static CorsConfiguration cors(String path) {
        CorsConfiguration shop = new CorsConfiguration();
        shop.addAllowedOrigin("http://shop.example");
        return path.startsWith("/private") ? shop : null;
    }

    @GetMapping("/open/hello")
    @RateLimited(key = "#clientIp", max = 5, window = "1h")
    public String hello() {
        return Thread.currentThread().toString();
    }

    @GetMapping("/open/closed")
    @CrossOrigin("http://blog.example")
    public String closed() {
        return "never";
    }

    @QueryMapping
    @RateLimited(key = "#clientIp", max = 1, window = "1h")
    public Mono<String> greeting() {
        return Mono.just("hello");
    }

    @RestControllerAdvice
    @Profile("envelope")
    static class Envelope {

        @ExceptionHandler
        Map<String, String> refused(RateLimitExceededException refusal) {
            return Map.of("error", refusal.getMessage());
        }
    }
}
