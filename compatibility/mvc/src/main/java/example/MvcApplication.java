package example;

import io.limiter.RateLimited;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

@SpringBootApplication
@RestController
public class MvcApplication {

    public static void main(String[] arguments) {
        SpringApplication.run(MvcApplication.class, arguments);
    }

    @GetMapping("/hello")
    @RateLimited(key = "#clientIp", max = 5, window = "1h")
    String hello() {
        return "hello";
    }
}
