package example;

import io.limiter.RateLimited;
import java.util.stream.Stream;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.stereotype.Component;

@SpringBootApplication
public class PlainApplication {

    public static void main(String[] arguments) {
        try (ConfigurableApplicationContext context = SpringApplication.run(PlainApplication.class, arguments)) {
            Mailer mailer = context.getBean(Mailer.class);
            System.out.println(
                    Stream.generate(() -> mailer.send("ann")).limit(3).toList());
            StringRedisTemplate redis = context.getBean(StringRedisTemplate.class);
            System.out.println("counters: " + redis.keys("limiter:*[^~]}").size());
        }
    }

    @Component
    static class Mailer {

        @RateLimited(key = "#to", max = 2, window = "1h", fallback = "hold")
        public String send(String to) {
            return "sent";
        }

        String hold(String to) {
            return "held";
        }
    }
}
