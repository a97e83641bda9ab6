package io.limiter.redis;

import io.limiter.RateLimit;
import io.limiter.spi.Claim;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * Tracks the strategies that a node answers with errors, and writes one line for each change.
 *
 * <p>An error comes back at once, so there is no waiting to spare and calls still go to the node. But a refusal writes
 * nothing and proves little, so the fault is over only when a probe has written a counter of that strategy.
 */
final class ServerErrorTracker {

    private static final Log LOG = LogFactory.getLog(ServerErrorTracker.class);
    private static final long PROBE_MILLIS = 500;

    private final Map<Subject, Rejection> current = new ConcurrentHashMap<>();
    private final Remedies remedies;
    private final Function<Claim, CompletionStage<?>> acquire;
    private long millisSinceProbe;

    private record Subject(Endpoint node, String strategy) {}

    private record Rejection(String description, Claim probe) {}

    ServerErrorTracker(Remedies remedies, Function<Claim, CompletionStage<?>> acquire) {
        this.remedies = remedies;
        this.acquire = acquire;
    }

    static boolean isRedirect(String error) {
        return error.startsWith("MOVED") || error.startsWith("ASK") || error.startsWith("TRYAGAIN");
    }

    Remedies remedies() {
        return remedies;
    }

    List<String> descriptions() {
        return current.values().stream().map(Rejection::description).sorted().toList();
    }

    void report(Endpoint node, Claim claim, String error) {
        String strategy = claim.limit().strategy();
        current.computeIfAbsent(new Subject(node, strategy), subject -> {
            // An unknown command is echoed with its arguments, which hold callers' keys.
            String said = error.replaceFirst("(?s),? with args beginning.*", "");
            String description = "Redis at " + node + " rejects strategy " + strategy + ": " + said;
            String remedy = remedies.forError(said, strategy);
            String line = description + ". Each limit's outage policy decides meanwhile.";
            if (remedy == null) {
                LOG.warn(line);
            } else {
                LOG.error(line + " " + remedy);
            }
            // The failed claim's key leads the probe to the same node.
            RateLimit limit = RateLimit.builder("limiter:probe")
                    .max(1_000_000)
                    .window(Duration.ofSeconds(1))
                    .strategy(strategy)
                    .build();
            return new Rejection(description, new Claim(limit, claim.key(), limit.max(), 1));
        });
    }

    void tick() {
        millisSinceProbe += ConnectionContext.TICK_MILLIS;
        if (millisSinceProbe < PROBE_MILLIS) {
            return;
        }
        millisSinceProbe = 0;
        current.forEach((subject, rejection) -> acquire.apply(rejection.probe).thenRun(() -> {
            if (current.remove(subject, rejection)) {
                LOG.info("Redis accepts strategy " + subject.strategy + " again; counting in Redis resumes");
            }
        }));
    }
}
