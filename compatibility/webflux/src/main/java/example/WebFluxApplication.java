package example;

import io.limiter.RateLimited;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

@SpringBootApplication
@RestController
public class WebFluxApplication {

    public static void main(String[] arguments) {
        SpringApplication.run(WebFluxApplication.class, arguments);
    }

    @GetMapping("/hello")
    @RateLimited(key = "#clientIp", max = 5, window = "1h")
    Mono<String> hello() {
        return Mono.just("hello");
    }

    @GetMapping("/plain")
    @RateLimited(key = "{#clientIp, #principalName}", max = 5, window = "1h")
    String plain() {
        return "hello";
    }

    @ExceptionHandler(Exception.class)
    ResponseEntity<String> catchAll() {
        return ResponseEntity.internalServerError().body("catch-all");
    }
}
