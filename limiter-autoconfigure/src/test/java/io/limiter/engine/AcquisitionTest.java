package io.limiter.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.limiter.Acquisition;
import io.limiter.Charge;
import io.limiter.Decision;
import io.limiter.InvalidCallException;
import io.limiter.OnOutage;
import io.limiter.PermitRequest;
import io.limiter.RateLimitExceededException;
import io.limiter.RateLimiter;
import io.limiter.RateLimiterUnavailableException;
import io.limiter.support.App;
import io.limiter.support.RedisProcess;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Stacks from code. */
class AcquisitionTest {

    private static final Duration HOUR = Duration.ofHours(1);

    private static App app;
    private static RateLimiter limiter;

    @BeforeAll
    static void start() {
        app = App.with().start();
        limiter = app.limiter();
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    private static Acquisition acquire(boolean blocking, PermitRequest... requests) {
        return blocking
                ? limiter.acquire(requests)
                : limiter.acquireAsync(requests).join();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aStackIsAllOrNothingWithCostsAndPlans(boolean blocking) {
        String plain = app.define("ttl-repair", 50, HOUR);
        String requests = app.define("sliding-log", 5, HOUR);
        String tokens = app.define("fixed-window", 10, HOUR, more -> more.plans(Map.of("pro", 100L)));
        PermitRequest[] stack = {
            PermitRequest.of(plain, "t"),
            PermitRequest.of(requests, "t"),
            PermitRequest.of(tokens, "t").withCost(60).withPlan("pro")
        };

        try (Acquisition first = acquire(blocking, stack)) {
            assertThat(first.orThrow().decisions())
                    .extracting(Decision::remaining)
                    .containsExactly(49L, 4L, 40L);
            assertThat(first.retryAfter()).isZero();
        }
        try (Acquisition second = acquire(blocking, stack)) {
            assertThat(second.allowed()).isFalse();
            assertThat(second.retryAfter()).isBetween(Duration.ofMinutes(50), HOUR);
            assertThat(second.decisions())
                    .extracting(decision -> decision.limit().name())
                    .containsExactly(tokens);
            assertThatThrownBy(second::orThrow).isInstanceOf(RateLimitExceededException.class);
        }
        assertThat(Stream.of(plain, requests)
                        .map(limit -> limiter.peek(limit, "t").remaining()))
                .containsExactly(49L, 4L);
    }

    @ParameterizedTest
    @CsvSource({"success, 1 1 0", "async success, 1 1 0", "failure, 1 0 1", "async failure, 1 0 1", "abandoned, 0 0 0"})
    void eachLimitsChargeAppliesOnce(String end, String used) {
        List<String> limits = Stream.of(Charge.ALWAYS, Charge.ON_SUCCESS, Charge.ON_FAILURE)
                .map(charge -> app.define("fixed-window", 5, HOUR, more -> more.charge(charge)))
                .toList();
        limits.forEach(limit -> limiter.tryAcquire(limit, "k"));

        Acquisition call = limiter.acquire(
                limits.stream().map(limit -> PermitRequest.of(limit, "k")).toArray(PermitRequest[]::new));
        if (end.endsWith("success")) {
            call.succeeded();
        }
        if (end.equals("abandoned")) {
            call.abandon();
        } else if (end.startsWith("async")) {
            call.closeAsync().join();
        }
        call.close();
        call.abandon();

        assertThat(limits.stream()
                        .map(limit -> "" + (4 - limiter.peek(limit, "k").remaining())))
                .containsExactly(used.split(" "));
    }

    @Test
    void aBadRequestChargesNoOther() {
        String limit = app.define("fixed-window", 5, HOUR);
        PermitRequest good = PermitRequest.of(limit, "k");
        for (PermitRequest bad :
                List.of(PermitRequest.of("nope", "k"), good.withCost(-1), PermitRequest.of(limit, new Object()))) {
            assertThatThrownBy(() -> limiter.acquire(good, bad)).isInstanceOf(InvalidCallException.class);
            assertThatThrownBy(limiter.acquireAsync(good, bad)::join).hasCauseInstanceOf(InvalidCallException.class);
        }
        assertThat(limiter.peek(limit, "k").remaining()).isEqualTo(5);
    }

    @Test
    void noRequestsOrALimitThatIsOffStopNothing() {
        String off = app.define("fixed-window", 0, HOUR, more -> more.enabled(false));
        String on = app.define("fixed-window", 1, HOUR);
        assertThat(limiter.acquire().allowed()).isTrue();
        assertThat(Stream.generate(() -> limiter.acquire(PermitRequest.of(off, "k"), PermitRequest.of(on, "k"))
                                .allowed())
                        .limit(2))
                .containsExactly(true, false);
    }

    @Test
    void anOutageUnderDenyIsAnExceptionInBothForms() {
        try (App alone = App.with().redis(RedisProcess.freePort()).start()) {
            PermitRequest request =
                    PermitRequest.of(alone.define("fixed-window", 1, HOUR, more -> more.onOutage(OnOutage.DENY)), "k");
            assertThatThrownBy(() -> alone.limiter().acquire(request))
                    .isInstanceOf(RateLimiterUnavailableException.class);
            assertThatThrownBy(alone.limiter().acquireAsync(request)::join)
                    .hasCauseInstanceOf(RateLimiterUnavailableException.class);
        }
    }
}
