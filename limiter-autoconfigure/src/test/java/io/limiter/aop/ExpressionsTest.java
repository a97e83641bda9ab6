package io.limiter.aop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.limiter.Decision;
import io.limiter.InvalidCallException;
import io.limiter.RateLimitExceededException;
import io.limiter.RateLimited;
import io.limiter.support.App;
import io.limiter.support.Tests;
import java.math.BigDecimal;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;

@ExtendWith(OutputCaptureExtension.class)
class ExpressionsTest {

    private static App app;
    private static Api api;

    record User(String id, boolean admin) {}

    static class Plans {
        @Bean
        UnaryOperator<String> plans() {
            return user -> user.replaceFirst("-.*", "");
        }
    }

    static class Api {
        private final AtomicInteger runs = new AtomicInteger();

        public int runs() {
            return runs.get();
        }

        @RateLimited(name = "any", key = "#key", max = 1, window = "${api.window}", message = "Slow down, ${api.word}")
        public void any(Object key) {
            runs.incrementAndGet();
        }

        @RateLimited(key = "#user.id", max = 1, window = "1h", condition = "!#user.admin")
        public void conditional(User user) {}

        @RateLimited(key = "#clientIp", max = 1, window = "1h")
        public void shadowing(String clientIp) {}

        @RateLimited(name = "first", key = "#key", max = 10, window = "1h")
        @RateLimited(name = "costly", key = "#key.trim()", max = 10, window = "1h", cost = "#cost")
        public void costly(String key, Object cost) {
            runs.incrementAndGet();
        }

        @RateLimited(name = "planned", key = "#user", max = 1, window = "1h", plan = "@plans.apply(#user)")
        public void planned(String user) {}

        @RateLimited(key = "#user", max = 1, window = "1h", fallback = "busy")
        public String withFallback(String user) {
            return "served";
        }

        private String busy(String user, Decision decision) {
            return user + " waits " + decision.retryAfter().plusMinutes(30).toHours() + "h";
        }

        @RateLimited(name = "off", key = "#key.trim()", max = 0, window = "1h")
        public void off(String key) {}
    }

    @BeforeAll
    static void start() {
        app = App.with(Api.class, Plans.class)
                .set(
                        "api.window=1h",
                        "api.word=please",
                        "limiter.limits.planned.plans.pro=3",
                        "limiter.limits.off.enabled=false")
                .start();
        api = app.bean(Api.class);
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @Test
    void aRefusalCarriesItsDecisionAndMessageAndNoStackTrace() {
        api.any(42L);
        RateLimitExceededException refusal = (RateLimitExceededException) catchThrowable(() -> api.any("42"));
        assertThat(refusal).hasMessage("Slow down, please");
        assertThat(refusal.getStackTrace()).isEmpty();
        assertThat(refusal.decision().limit().name()).isEqualTo("any");
    }

    @Test
    void aValueIsDataAndNeverEvaluated() {
        assertThat(Stream.of("2", "1+1", "#{1+1}", "${api.word}", "please")
                        .filter(key -> Tests.passes(() -> api.any(key))))
                .hasSize(5);
    }

    @Test
    void nullAndBlankKeysShareOneCounterWithOneWarning(CapturedOutput output) {
        assertThat(Stream.of(null, "", " ").filter(key -> Tests.passes(() -> api.any(key))))
                .hasSize(1);
        assertThat(output.getAll()).containsOnlyOnce("Limit 'any' got a null or blank key");
    }

    @Test
    void aConditionExemptsCalls() {
        assertThat(Tests.passes(3, () -> api.conditional(new User("a", true)))).isEqualTo(3);
        assertThat(Tests.passes(3, () -> api.conditional(new User("a", false)))).isOne();
    }

    @Test
    void aParameterWinsOverARequestVariable() {
        assertThat(Tests.passes(2, () -> api.shadowing("a")) + Tests.passes(2, () -> api.shadowing("b")))
                .isEqualTo(2);
    }

    @Test
    void aCostIsAnyWholeNumber() {
        Stream.of(1, 2L, "3", 1.0, new BigDecimal("2.00")).forEach(cost -> api.costly("whole", cost));
        assertThat(app.limiter().peek("costly", "whole").remaining()).isOne();
    }

    @Test
    void badInputNamesTheLimitChargesNothingAndRunsNothing() {
        int before = api.runs();
        Stream.of(-1, "-1", "many", 1.5, Double.NaN, null)
                .forEach(cost -> assertThatThrownBy(() -> api.costly("bad", cost))
                        .isInstanceOf(InvalidCallException.class)
                        .hasMessageContainingAll("'costly'", "cost"));
        assertThatThrownBy(() -> api.costly(null, 1)).hasMessageContainingAll("'costly'", "#key.trim()");
        assertThatThrownBy(() -> api.any(new Object())).hasMessageContainingAll("'any'", "no value of its own");
        assertThat(api.runs()).isEqualTo(before);
        assertThat(app.keys("first")).noneMatch(key -> key.contains("{bad}") || key.contains("{!}"));
    }

    @Test
    void aPlanPicksTheMaxAndAnUnknownOneWarnsOnce(CapturedOutput output) {
        assertThat(Stream.of("pro-1", "PRO-2", "gold-1", "x\ny-1")
                        .map(user -> Tests.passes(5, () -> api.planned(user))))
                .containsExactly(3, 3, 1, 1);
        assertThat(output.getAll()).containsOnlyOnce("Limit 'planned' has no plan");
    }

    @Test
    void aFallbackAnswersARefusedCall() {
        assertThat(List.of(api.withFallback("ann"), api.withFallback("ann"))).containsExactly("served", "ann waits 1h");
    }

    @Test
    void aDisabledLimitEvaluatesNothing() {
        assertThat(Tests.passes(() -> api.off(null))).isTrue();
        assertThat(app.limiter().tryAcquire("off", "k").allowed()).isTrue();
    }
}
