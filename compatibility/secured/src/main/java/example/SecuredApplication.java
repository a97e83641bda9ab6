package example;

import java.util.List;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.http.ResponseEntity;
import org.springframework.web.ErrorResponse;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.cors.CorsConfiguration;

/** Has Spring Security, CORS and a catch-all advice, and no code that knows the limiter. It runs on both web stacks. */
@SpringBootApplication
@RestController
public class SecuredApplication {

    public static void main(String[] arguments) {
        SpringApplication.run(SecuredApplication.class, arguments);
    }

    static CorsConfiguration cors() {
        CorsConfiguration cors = new CorsConfiguration().applyPermitDefaultValues();
        cors.setAllowedOrigins(List.of("https://shop.example"));
        return cors;
    }

    @GetMapping({"/api/public/hello", "/api/public/health", "/api/private", "/account/me", "/home"})
    String hello() {
        return "hello";
    }

    @RestControllerAdvice
    static class CatchAll {

        @ExceptionHandler(Exception.class)
        ResponseEntity<String> any(Exception failure) {
            int status = failure instanceof ErrorResponse error
                    ? error.getStatusCode().value()
                    : 500;
            return ResponseEntity.status(status).body("caught");
        }
    }
}
