package io.limiter.web;

import io.limiter.Decision;
import io.limiter.RateLimit;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.web.util.UriUtils;

/** The ways to show a limit's counts in a response. */
public enum CountHeaders {

    /** {@code X-RateLimit-Limit}, {@code -Remaining} and {@code -Reset}. */
    X_RATELIMIT(Map.of(
            "X-RateLimit-Limit", "The most that the tightest limit allows",
            "X-RateLimit-Remaining", "How much of that is left",
            "X-RateLimit-Reset", "When all of it is back, in epoch seconds")) {
        @Override
        void write(Decision tightest, List<Decision> all, BiConsumer<String, String> header) {
            header.accept("X-RateLimit-Limit", Long.toString(tightest.max()));
            header.accept("X-RateLimit-Remaining", Long.toString(tightest.remaining()));
            long reset = seconds(tightest.resetAfter().plusMillis(System.currentTimeMillis()));
            header.accept("X-RateLimit-Reset", Long.toString(reset));
        }
    },

    /** {@code RateLimit-Policy} and {@code RateLimit}, for clients of draft-ietf-httpapi-ratelimit-headers-10 and -12. */
    IETF(Map.of(
            "RateLimit-Policy", "The quota (q) and window (w) of each limit",
            "RateLimit", "How much the tightest limit has left (r or a), and for how many seconds (t or w)")) {
        @Override
        void write(Decision tightest, List<Decision> all, BiConsumer<String, String> header) {
            header.accept(
                    "RateLimit-Policy",
                    all.stream().map(this::policy).distinct().collect(Collectors.joining(", ")));
            long left = Math.min(tightest.remaining(), LARGEST_INTEGER);
            boolean waiting = !tightest.allowed() && !tightest.retryAfter().equals(Decision.NEVER);
            long reset = seconds(waiting ? tightest.retryAfter() : tightest.resetAfter());
            // Draft 12 renamed r and t to a and w. A client ignores the pair that it does not know.
            String state = waiting || !isConcurrency(tightest)
                    ? ";r=" + left + ";t=" + reset + ";a=" + left + ";w=" + reset
                    : ";r=" + left + ";a=" + left;
            header.accept("RateLimit", name(tightest) + state);
        }

        private String policy(Decision decision) {
            return name(decision) + ";q=" + Math.min(decision.max(), LARGEST_INTEGER)
                    + (isConcurrency(decision)
                            ? ";qu=\"concurrent-requests\""
                            : ";w=" + seconds(decision.limit().window().length()));
        }

        private boolean isConcurrency(Decision decision) {
            return decision.limit().lease() != null;
        }

        private String name(Decision decision) {
            return '"' + UriUtils.encodePath(decision.limit().name(), StandardCharsets.UTF_8) + '"';
        }
    },

    /** None at all. */
    NONE(Map.of()) {
        @Override
        void write(Decision tightest, List<Decision> all, BiConsumer<String, String> header) {}
    };

    /** An integer in a structured field has at most 15 digits. */
    private static final long LARGEST_INTEGER = 999_999_999_999_999L;

    private static final int MOST_SHOWN = 32;
    private static final Comparator<Decision> TIGHTEST_FIRST = Comparator.comparing(Decision::retryAfter)
            .reversed()
            .thenComparingLong(Decision::remaining)
            .thenComparing(Decision::resetAfter, Comparator.reverseOrder());

    @SuppressWarnings("ImmutableEnumChecker") // It is unmodifiable.
    private final Map<String, String> meanings;

    CountHeaders(Map<String, String> meanings) {
        this.meanings = Collections.unmodifiableMap(new TreeMap<>(meanings));
    }

    /** Whether any style has a header of this name. */
    public static boolean isOneOf(String name) {
        return Arrays.stream(values())
                .flatMap(style -> style.meanings.keySet().stream())
                .anyMatch(name::equalsIgnoreCase);
    }

    /** Whether responses show this limit's counts. */
    static boolean shows(RateLimit limit) {
        return limit.headers() && !limit.shadow();
    }

    /** The names of this style's headers, with what each says. */
    Map<String, String> meanings() {
        return meanings;
    }

    abstract void write(Decision tightest, List<Decision> all, BiConsumer<String, String> header);

    /**
     * Shows these decisions, together with those shown {@code before} in the same response. Returns what to pass as
     * {@code before} next time.
     */
    public Object show(List<? extends Decision> decisions, @Nullable Object before, BiConsumer<String, String> header) {
        List<Decision> all =
                before instanceof Shown shown ? new ArrayList<>(shown.decisions) : new ArrayList<>(decisions.size());
        int known = all.size();
        for (Decision decision : decisions) {
            if (shows(decision.limit()) && !all.contains(decision)) {
                all.add(decision);
            }
        }
        if (all.size() > known) {
            all.sort(TIGHTEST_FIRST);
            all = all.size() > MOST_SHOWN ? all.subList(0, MOST_SHOWN) : all;
            write(all.getFirst(), all, header);
        }
        return new Shown(all);
    }

    /** Rounded up, so that a client that waits this long is not early. */
    static long seconds(Duration duration) {
        return duration.toSeconds() + (duration.toNanosPart() > 0 ? 1 : 0);
    }

    private record Shown(List<Decision> decisions) {}
}
