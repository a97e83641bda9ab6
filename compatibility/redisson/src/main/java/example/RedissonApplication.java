package example;

import io.limiter.RateLimited;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** With Redisson's starter, whose connection factory replaces Boot's. */
@SpringBootApplication
@RestController
public class RedissonApplication {

    public static void main(String[] arguments) {
        SpringApplication.run(RedissonApplication.class, arguments);
    }

    @GetMapping("/hello")
    @RateLimited(key = "#clientIp", max = 5, window = "1h")
    String hello() {
        return "hello";
    }
}
