package io.limiter.sample;

import io.limiter.Decision;
import io.limiter.RateLimit;
import io.limiter.RateLimiter;
import io.limiter.RateLimiterUnavailableException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.event.ContextRefreshedEvent;
import org.springframework.context.event.EventListener;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** The playground's calls. Its limits are defined and used from code, one for each strategy. */
@RestController
class PlaygroundController {

    private static final long MAX = 10;
    private static final Duration WINDOW = Duration.ofSeconds(5);
    private static final List<String> STRATEGIES =
            List.of("fixed-window", "sliding-log", "sliding-window", "token-bucket", "ttl-repair", "time-bucket");

    private final RateLimiter limiter;
    private final String store;

    /** {@code store} is {@code redis}, {@code memory} or {@code outage}. */
    record Rule(long max, long windowMillis, List<String> strategies, String store) {}

    PlaygroundController(RateLimiter limiter, @Value("${limiter.store:redis}") String store) {
        this.limiter = limiter;
        this.store = store.toLowerCase(Locale.ROOT);
    }

    @EventListener(ContextRefreshedEvent.class)
    void defineLimits() {
        for (String strategy : STRATEGIES) {
            limiter.define(RateLimit.builder(limitOf(strategy))
                    .strategy(strategy)
                    .max(MAX)
                    .window(WINDOW)
                    .build());
        }
    }

    @GetMapping("/playground")
    Rule rule() {
        return new Rule(MAX, WINDOW.toMillis(), STRATEGIES, isStoreReachable() ? store : "outage");
    }

    /** Puts one call to every strategy, and answers with each one's decision. */
    @PostMapping("/playground/calls")
    Map<String, Decision> call(@RequestParam String visitor) {
        Map<String, Decision> decisions = new LinkedHashMap<>();
        STRATEGIES.forEach(strategy -> decisions.put(strategy, limiter.tryAcquire(limitOf(strategy), visitor)));
        return decisions;
    }

    private boolean isStoreReachable() {
        try {
            limiter.peek(limitOf(STRATEGIES.getFirst()), "");
            return true;
        } catch (RateLimiterUnavailableException _) {
            return false;
        }
    }

    private static String limitOf(String strategy) {
        return "playground-" + strategy;
    }
}
