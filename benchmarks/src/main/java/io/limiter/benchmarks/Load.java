package io.limiter.benchmarks;

import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/** Who calls, and what the limit lets through. */
enum Load {
    MANY("10,000 keys", 10_000, 1_000_000, Duration.ofDays(30)),
    PACED("10,000 keys, 3,000 calls a second", 10_000, 1_000_000, Duration.ofDays(30)),
    MILLION("1,000,000 keys", 1_000_000, 1_000_000, Duration.ofDays(30)),
    SKEWED("1,000,000 keys, skewed", 1_000_000, 1_000_000_000, Duration.ofDays(30)),
    HOT("One key, admitted", 1, 1_000_000_000, Duration.ofDays(30)),
    HUNDRED("100 keys", 100, 1_000_000_000, Duration.ofDays(30)),
    REALISTIC("10,000 users at 100 a minute, 10 abusive", 10_000, 100, Duration.ofMinutes(1)),
    EXHAUSTED("One key, exhausted", 1, 100, Duration.ofDays(3000)),
    LONG_LOG("One key, 100,000 per 2 s", 1, 100_000, Duration.ofSeconds(2));

    private final String title;
    private final int keys;
    private final long max;
    private final Duration window;

    Load(String title, int keys, long max, Duration window) {
        this.title = title;
        this.keys = keys;
        this.max = max;
        this.window = window;
    }

    String title() {
        return title;
    }

    int keys() {
        return keys;
    }

    Contender open(String contender, Redis redis) {
        return Contender.open(contender, redis, max, window);
    }

    /** The time from one call to the next, whoever makes it; 0 if each caller goes as fast as it can. */
    long gapNanos(ThreadLocalRandom random) {
        return this == PACED ? (long) (random.nextExponential() * 1e9 / 3000) : 0;
    }

    /** Skewed, the chance of key n falls as 1/n. The abusive users make nine calls in ten. */
    int pick(ThreadLocalRandom random) {
        return switch (this) {
            case SKEWED -> (int) Math.pow(keys, random.nextDouble()) - 1;
            case REALISTIC -> random.nextInt(random.nextInt(10) == 0 ? keys : 10);
            default -> random.nextInt(keys);
        };
    }

    boolean isRight(long admitted, long refused, Duration elapsed) {
        return switch (this) {
            case EXHAUSTED -> admitted == max;
            case REALISTIC -> Math.abs((double) admitted / (admitted + refused) - 0.1) < 0.02;
            case LONG_LOG -> admitted <= max * (elapsed.dividedBy(window) + 1) && (refused == 0 || admitted >= max);
            default -> refused == 0;
        };
    }
}
