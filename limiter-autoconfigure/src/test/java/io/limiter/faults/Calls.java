package io.limiter.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Decision;
import io.limiter.RateLimiterUnavailableException;
import io.limiter.support.App;
import io.limiter.support.Tests;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** Asynchronous calls to one key, and how they ended. */
final class Calls {

    enum End {
        ADMITTED,
        REFUSED,
        /** A 503. */
        TURNED_AWAY,
        ADMITTED_WITHOUT_REDIS,
        REFUSED_WITHOUT_REDIS
    }

    private final List<CompletableFuture<End>> calls = new ArrayList<>();

    static Calls burst(App app, String limit, int calls) {
        return new Calls().add(app, limit, "k", calls);
    }

    /** One call each millisecond. */
    static Calls steady(App app, String limit, int calls) {
        Calls made = new Calls();
        long start = System.currentTimeMillis();
        while (made.calls.size() < calls) {
            Tests.untilClock(start + made.calls.size() + 1);
            made.add(app, limit, "k", (int) Math.min(calls, System.currentTimeMillis() - start) - made.calls.size());
        }
        return made;
    }

    Calls add(App app, String limit, Object key, int more) {
        for (int i = 0; i < more; i++) {
            calls.add(app.limiter().tryAcquireAsync(limit, key).handle(Calls::end));
        }
        return this;
    }

    /** Waits for them all. */
    Map<End, Long> ends() {
        return calls.stream().collect(Collectors.groupingBy(CompletableFuture::join, Collectors.counting()));
    }

    long count(End end) {
        return ends().getOrDefault(end, 0L);
    }

    private static End end(Decision decision, Throwable failure) {
        if (failure != null) {
            assertThat(failure.getCause() instanceof RateLimiterUnavailableException
                            || failure instanceof RateLimiterUnavailableException)
                    .as("%s", failure)
                    .isTrue();
            return End.TURNED_AWAY;
        }
        if (decision.outcome() == Decision.Outcome.OUTAGE) {
            return decision.allowed() ? End.ADMITTED_WITHOUT_REDIS : End.REFUSED_WITHOUT_REDIS;
        }
        return decision.allowed() ? End.ADMITTED : End.REFUSED;
    }
}
