package example;

import io.limiter.Charge;
import io.limiter.RateLimited;
import java.util.concurrent.Callable;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** With the actuator, Jedis and, where the JVM has them, virtual threads. */
@SpringBootApplication
@RestController
public class OperatedApplication {

    public static void main(String[] arguments) {
        SpringApplication.run(OperatedApplication.class, arguments);
    }

    @GetMapping("/hello")
    @RateLimited(name = "hello", key = "#clientIp", charge = Charge.ON_SUCCESS)
    Callable<String> hello() {
        return () -> "hello";
    }
}
