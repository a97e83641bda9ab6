package io.limiter.sample;

import io.limiter.Decision;
import io.limiter.RateLimit;
import io.limiter.RateLimitExceededException;
import io.limiter.RateLimiter;
import java.time.Duration;
import java.util.List;
import org.springframework.context.event.ContextRefreshedEvent;
import org.springframework.context.event.EventListener;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** The playground's calls. Its limits are defined and used from code, one for each strategy. */
@RestController
class PlaygroundController {

    private static final List<String> STRATEGIES =
            List.of("fixed-window", "sliding-window", "sliding-log", "token-bucket", "ttl-repair", "time-bucket");

    private final RateLimiter limiter;

    PlaygroundController(RateLimiter limiter) {
        this.limiter = limiter;
    }

    @EventListener(ContextRefreshedEvent.class)
    void defineLimits() {
        for (String strategy : STRATEGIES) {
            limiter.define(RateLimit.builder("playground-" + strategy)
                    .strategy(strategy)
                    .max(10)
                    .window(Duration.ofSeconds(5))
                    .build());
        }
    }

    @PostMapping("/playground/{strategy}")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    void call(@PathVariable String strategy, @RequestParam String visitor) {
        if (!STRATEGIES.contains(strategy)) {
            throw new ResponseStatusException(HttpStatus.NOT_FOUND);
        }
        Decision decision = limiter.tryAcquire("playground-" + strategy, visitor);
        if (!decision.allowed()) {
            throw new RateLimitExceededException(decision, "10 calls in 5 seconds.");
        }
    }
}
