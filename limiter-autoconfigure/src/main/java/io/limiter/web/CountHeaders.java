package io.limiter.web;

import io.limiter.Decision;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.web.util.UriUtils;

/** The ways to show a limit's counts in a response. */
public enum CountHeaders {

    /** {@code X-RateLimit-Limit}, {@code -Remaining} and {@code -Reset}. */
    X_RATELIMIT {
        @Override
        void write(Decision tightest, List<Decision> all, BiConsumer<String, String> header) {
            header.accept("X-RateLimit-Limit", Long.toString(tightest.max()));
            header.accept("X-RateLimit-Remaining", Long.toString(tightest.remaining()));
            long reset = seconds(tightest.resetAfter().plusMillis(System.currentTimeMillis()));
            header.accept("X-RateLimit-Reset", Long.toString(reset));
        }
    },

    /** {@code RateLimit-Policy} and {@code RateLimit}, as in draft-ietf-httpapi-ratelimit-headers-10. */
    IETF {
        @Override
        void write(Decision tightest, List<Decision> all, BiConsumer<String, String> header) {
            header.accept(
                    "RateLimit-Policy",
                    all.stream()
                            .map(one -> name(one) + ";q=" + one.max() + ";w="
                                    + seconds(one.limit().window().length()))
                            .distinct()
                            .collect(Collectors.joining(", ")));
            boolean waiting = !tightest.allowed() && !tightest.retryAfter().equals(Decision.NEVER);
            long reset = seconds(waiting ? tightest.retryAfter() : tightest.resetAfter());
            header.accept("RateLimit", name(tightest) + ";r=" + tightest.remaining() + ";t=" + reset);
        }

        private String name(Decision decision) {
            return '"' + UriUtils.encodePath(decision.limit().name(), StandardCharsets.UTF_8) + '"';
        }
    },

    /** None at all. */
    NONE {
        @Override
        void write(Decision tightest, List<Decision> all, BiConsumer<String, String> header) {}
    };

    private static final int MOST_SHOWN = 32;
    private static final Comparator<Decision> TIGHTEST_FIRST = Comparator.comparing(Decision::retryAfter)
            .reversed()
            .thenComparingLong(Decision::remaining)
            .thenComparing(Decision::resetAfter, Comparator.reverseOrder());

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
            if (decision.limit().headers() && !decision.limit().shadow() && !all.contains(decision)) {
                all.add(decision);
            }
        }
        if (all.size() > known) {
            all.sort(TIGHTEST_FIRST);
            all = all.size() > MOST_SHOWN ? all.subList(0, MOST_SHOWN) : all;
            write(all.get(0), all, header);
        }
        return new Shown(all);
    }

    /** Rounded up, so that a client that waits this long is not early. */
    static long seconds(Duration duration) {
        return duration.toSeconds() + (duration.toNanosPart() > 0 ? 1 : 0);
    }

    private record Shown(List<Decision> decisions) {}
}
