package io.limiter.sample;

import io.limiter.RateLimited;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.stereotype.Component;
import reactor.core.publisher.Flux;

/** Stands in for the client of a provider's language model. It streams the prompt's words back, one token each. */
@Component
public class Model {

    /** The most that one call can cost. The quota reserves this much, so that no answer can exceed it. */
    private static final int MOST_TOKENS = 600;

    private final Duration pause;

    /**
     * One piece of an answer.
     *
     * @param tokens what the call has cost so far, its prompt included
     */
    public record Chunk(String text, long tokens) {}

    Model(@Value("${sample.model.pause:100ms}") Duration pause) {
        this.pause = pause;
    }

    /** All tenants share these two counters, since neither has a key. */
    @RateLimited(name = "provider-requests", outbound = true, strategy = "sliding-log", max = 500, window = "1m")
    @RateLimited(
            name = "provider-tokens",
            outbound = true,
            strategy = "sliding-log",
            max = 30_000,
            window = "1m",
            cost = "" + MOST_TOKENS,
            actualCost = "#result.tokens")
    public Flux<Chunk> complete(String prompt) {
        List<String> words = Pattern.compile("\\s+")
                .splitAsStream(prompt)
                .limit(MOST_TOKENS / 2)
                .toList();
        return Flux.range(0, words.size())
                .map(i -> new Chunk(words.get(i), words.size() + i + 1L))
                .delayElements(pause);
    }
}
