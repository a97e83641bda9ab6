package example;

import io.limiter.Charge;
import io.limiter.Decision;
import io.limiter.RateLimited;
import io.limiter.RateLimiter;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** With the actuator, Spring Security, Jedis and virtual threads. It runs on either web stack. */
@SpringBootApplication
@RestController
public class OperatedApplication {

    private final RateLimiter limiter;

    OperatedApplication(RateLimiter limiter) {
        this.limiter = limiter;
    }

    public static void main(String[] arguments) {
        SpringApplication.run(OperatedApplication.class, arguments);
    }

    @GetMapping("/hello")
    @RateLimited(name = "hello", key = "#clientIp", charge = Charge.ON_SUCCESS)
    Callable<String> hello() {
        return () -> "hello";
    }

    @GetMapping("/usage")
    CompletableFuture<Decision> usage() {
        return limiter.tryAcquireAsync("quota", "ann");
    }
}
