package io.limiter.redis;

import static java.util.Objects.requireNonNull;

import io.limiter.RateLimit;
import io.limiter.spi.Claim;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.util.DigestUtils;

/**
 * Names Redis keys: {@code <prefix>:<application>:<limit>:<strategy letter><window>:{<key>}}. This is the stored
 * format. The braces make Cluster place a key by its value, so the limits of one caller share a slot.
 */
final class KeyFormat {

    private static final int LONGEST_APPLICATION = 32;
    private static final int LONGEST_LIMIT = 40;
    private static final int HASH_LENGTH = 16;
    private static final String PROBE = "limiter:probe";
    private static final Map<String, Character> LETTERS = Map.of(
            "fixed-window",
            'f',
            "sliding-window",
            'w',
            "sliding-log",
            'l',
            "token-bucket",
            't',
            "concurrency",
            'c',
            "ttl-repair",
            'r',
            "time-bucket",
            'b');

    private final String root;
    private final Map<String, Stem> stems = new ConcurrentHashMap<>();

    private record Stem(RateLimit limit, String text) {}

    KeyFormat(String prefix, String application) {
        root = prefix + ":" + (application.isEmpty() ? "" : segment(application, LONGEST_APPLICATION) + ":");
    }

    /** A claim that counts for nothing, and that takes the same strategy and the same way through Redis as this one. */
    static Claim probe(Claim claim) {
        RateLimit.Builder probe =
                RateLimit.builder(PROBE).max(1_000_000).strategy(claim.limit().strategy());
        Duration second = Duration.ofSeconds(1);
        RateLimit limit = (claim.limit().lease() == null ? probe.window(second) : probe.lease(second)).build();
        return new Claim(limit, claim.key(), limit.max(), 1);
    }

    /** The start of the keys that only test Redis. */
    String probePrefix() {
        return root + limitSegment(PROBE) + ":";
    }

    static char letter(RateLimit limit) {
        return requireNonNull(LETTERS.get(limit.strategy()));
    }

    String counter(Claim claim) {
        return stem(claim.limit()) + claim.key() + "}";
    }

    static String penalty(String counter) {
        return counter + ":p";
    }

    /** Where the prefetched blocks of a counter are noted. */
    static String ledger(String counter) {
        return counter + ":h";
    }

    /** No bucket's number has a tilde, whereas a penalty's ending could be one. */
    String plainPause(Claim claim) {
        return counter(claim) + ":~";
    }

    /** A key that belongs to no caller. All such keys share a slot. */
    String shared(String name) {
        return root + name + ":{~}";
    }

    static String limitSegment(String limit) {
        return segment(limit, LONGEST_LIMIT);
    }

    static String bucket(String counter, long number) {
        return counter + ":" + Long.toString(number, Character.MAX_RADIX);
    }

    @SuppressWarnings("ReferenceEquality") // The variants of a limit share its window, and equals would cost more.
    private String stem(RateLimit limit) {
        Stem stem = stems.get(limit.name());
        if (stem == null
                || stem.limit.window() != limit.window()
                || !stem.limit.strategy().equals(limit.strategy())) {
            String name = limitSegment(limit.name());
            // A new lease must not lose sight of the calls in progress, so it is no part of the key.
            String window = limit.lease() == null ? limit.window().toString() : "";
            stem = new Stem(limit, root + name + ":" + letter(limit) + window + ":{");
            stems.put(limit.name(), stem);
        }
        return stem.text;
    }

    private static String segment(String name, int longest) {
        String escaped = URLEncoder.encode(name, StandardCharsets.UTF_8);
        if (escaped.length() <= longest) {
            return escaped;
        }
        String hash = DigestUtils.md5DigestAsHex(escaped.getBytes(StandardCharsets.US_ASCII));
        return escaped.substring(0, longest - HASH_LENGTH - 1) + "#" + hash.substring(0, HASH_LENGTH);
    }
}
