package example;

import io.limiter.RateLimited;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.data.annotation.Id;
import org.springframework.data.redis.core.RedisHash;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Declares Spring Data Redis itself, for a cache and a repository. */
@SpringBootApplication
@EnableCaching
@RestController
public class RedisApplication {

    private final Notes notes;

    RedisApplication(Notes notes) {
        this.notes = notes;
    }

    public static void main(String[] arguments) {
        SpringApplication.run(RedisApplication.class, arguments);
    }

    @GetMapping("/hello")
    @RateLimited(key = "#clientIp", max = 5, window = "1h")
    String hello() {
        return "hello";
    }

    @GetMapping("/note")
    @Cacheable(cacheNames = "texts", key = "'first'")
    public String note() {
        return notes.save(new Note("first", "kept")).text();
    }

    @RedisHash("notes")
    public record Note(@Id String id, String text) {}
}
