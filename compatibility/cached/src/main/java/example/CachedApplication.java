package example;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** With caching, JPA and the actuator. It names neither Redis nor the limiter, so it also builds without the starter. */
@SpringBootApplication
@EnableCaching
@RestController
public class CachedApplication {

    private final Pets pets;
    private final AtomicInteger reads = new AtomicInteger();

    CachedApplication(Pets pets) {
        this.pets = pets;
    }

    public static void main(String[] arguments) {
        SpringApplication.run(CachedApplication.class, arguments);
    }

    @GetMapping("/census")
    @Cacheable("census")
    public Census census() {
        pets.save(new Pet());
        return new Census(pets.count(), reads.incrementAndGet());
    }

    @GetMapping("/threads")
    public List<String> threads() {
        return Thread.getAllStackTraces().keySet().stream()
                .map(thread -> thread.getName().replaceAll("\\d+", "N"))
                .distinct()
                .sorted()
                .toList();
    }

    /** Not Serializable, so a cache in Redis could not hold it. */
    public record Census(long pets, int reads) {}
}
