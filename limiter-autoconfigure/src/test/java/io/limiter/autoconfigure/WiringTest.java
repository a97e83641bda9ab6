package io.limiter.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.limiter.Decision;
import io.limiter.DecisionListener;
import io.limiter.InMemoryCounters;
import io.limiter.RateLimited;
import io.limiter.RateLimiter;
import io.limiter.spi.Count;
import io.limiter.spi.CounterStrategy;
import io.limiter.support.App;
import io.limiter.support.SharedRedis;
import io.limiter.support.Tests;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.predicate.RuntimeHintsPredicates;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.context.runner.ReactiveWebApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.RedisTemplate;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.web.server.WebFilter;

@ExtendWith(OutputCaptureExtension.class)
class WiringTest {

    private final ApplicationContextRunner withoutRedis = new ApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(LimiterAutoConfiguration.class))
            .withBean(Api.class);

    static class Api {
        @RateLimited(name = "api", max = 2, window = "1h")
        public void call() {}
    }

    @Test
    void switchedOffItNeedsNoRedisAndLimitsNothing() {
        withoutRedis.withPropertyValues("limiter.enabled=no").run(context -> {
            assertThat(Tests.passes(5, context.getBean(Api.class)::call)).isEqualTo(5);
            assertThat(context.getBean(RateLimiter.class)
                            .tryAcquire("api", "k", 99)
                            .allowed())
                    .isTrue();
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"false", "OFF", "true"})
    void switchedOffItAddsNoFilterOrThread(String enabled) {
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        new ReactiveWebApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(LimiterAutoConfiguration.class))
                .withBean(Api.class)
                .withPropertyValues(
                        "limiter.enabled=" + enabled,
                        "spring.application.name=" + UUID.randomUUID(),
                        "limiter.redis.url=redis://" + SharedRedis.ADDRESS.getHostString() + ":"
                                + SharedRedis.ADDRESS.getPort())
                .run(context -> {
                    context.getBean(Api.class).call();
                    assertThat(List.of(
                                    !context.getBeansOfType(WebFilter.class).isEmpty(),
                                    Thread.getAllStackTraces().keySet().stream()
                                            .anyMatch(thread -> !before.contains(thread)
                                                    && thread.getName().startsWith("limiter"))))
                            .containsOnly(enabled.equals("true"));
                });
    }

    @Test
    void switchedOnItSaysWhatItLacks() {
        withoutRedis.run(context -> assertThat(context)
                .getFailure()
                .rootCause()
                .hasMessageContainingAll("RedisConnectionFactory", "limiter.store=memory"));
    }

    @Test
    void inMemoryItLimitsAndCanBeCleared() {
        withoutRedis
                .withPropertyValues("limiter.store=memory", "spring.aop.auto=false")
                .run(context -> {
                    assertThat(Tests.passes(5, context.getBean(Api.class)::call))
                            .isEqualTo(2);
                    context.getBean(InMemoryCounters.class).clear();
                    assertThat(Tests.passes(5, context.getBean(Api.class)::call))
                            .isEqualTo(2);
                });
    }

    @Test
    void inMemoryABucketRefillsAsItsClockIsAdvanced() {
        try (App app = App.with()
                .set("limiter.store=memory", "limiter.refusal-cache.ttl=1h")
                .start()) {
            InMemoryCounters counters = app.bean(InMemoryCounters.class);
            // 10 in 10 s and then 3.1 s, stretched so that the test's own running time refills nothing.
            String limit = app.define("token-bucket", 10, Duration.ofHours(10));
            assertThat(app.allowed(limit, "k", 12)).isEqualTo(10);

            counters.advance(Duration.ofMinutes(186));

            assertThat(app.allowed(limit, "k", 12)).isEqualTo(3);
            assertThatThrownBy(() -> counters.advance(Duration.ofSeconds(-1))).hasMessageContaining("cannot go back");
        }
    }

    static class Early {

        Early(RateLimiter limiter) {
            assertThat(limiter.tryAcquire("api", "").remaining()).isOne();
        }
    }

    @Test
    void aBeanMayUseAnAnnotatedLimitWhileItIsBeingMade() {
        App.with(Early.class, Api.class).start().close();
    }

    @Test
    void inMemoryItKeepsBurstsPenaltiesAndRefunds() {
        try (App app = App.with().set("limiter.store=memory").start()) {
            assertThat(app.allowed(app.define("token-bucket", 100, Duration.ofDays(1), more -> more.burst(3L)), "k", 9))
                    .isEqualTo(3);
            String limit =
                    app.define("fixed-window", 1, Duration.ofMinutes(1), more -> more.penalty(Duration.ofHours(1)));
            app.limiter().refund(app.limiter().tryAcquire(limit, "k"));
            assertThat(app.allowed(limit, "k", 3)).isOne();
            assertThat(app.limiter().peek(limit, "k").retryAfter()).isGreaterThan(Duration.ofMinutes(50));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2})
    void anyNumberOfTemplatesWillDo(int templates) {
        LettuceConnectionFactory factory =
                new LettuceConnectionFactory(SharedRedis.ADDRESS.getHostString(), SharedRedis.ADDRESS.getPort());
        ApplicationContextRunner runner = withoutRedis
                .withBean(RedisConnectionFactory.class, () -> factory)
                .withPropertyValues("spring.application.name=" + UUID.randomUUID());
        for (int i = 0; i < templates; i++) {
            runner = runner.withBean("template" + i, StringRedisTemplate.class, () -> new StringRedisTemplate(factory));
        }
        runner.run(context -> {
            assertThat(context.getBeansOfType(RedisTemplate.class)).hasSize(templates);
            context.getBean(Api.class).call();
            assertThat(context.getBean(RateLimiter.class).peek("api", "").remaining())
                    .isOne();
        });
    }

    @Test
    void optionalIntegrationsStayOutWithoutTheirLibraries() {
        new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(LimiterAutoConfiguration.class))
                .withPropertyValues("limiter.store=memory")
                .withClassLoader(new FilteredClassLoader(
                        "io.micrometer.core", "org.springframework.boot.actuate", "org.springframework.boot.health"))
                .run(context -> assertThat(context)
                        .hasSingleBean(RateLimiter.class)
                        .doesNotHaveBean("limiterMetrics")
                        .doesNotHaveBean("limiterHealthIndicator")
                        .doesNotHaveBean("limiterEndpoint"));
    }

    static class Custom {
        private final AtomicLong used = new AtomicLong();

        @Bean
        CounterStrategy evenOnly() {
            return _ -> {
                if (used.incrementAndGet() > 4) {
                    throw new IllegalStateException("store is gone");
                }
                return CompletableFuture.completedFuture(Count.inWindow(used.get() % 2 == 0, 1, 3_600_000, 0));
            };
        }
    }

    @Test
    void anApplicationsStrategyIsChosenByNameAndFallsUnderTheOutagePolicy(CapturedOutput output) {
        withoutRedis
                .withBean(Custom.class)
                .withPropertyValues("limiter.store=memory", "limiter.strategy=even-only")
                .run(context -> {
                    Runnable call = context.getBean(Api.class)::call;
                    // Its last answer left one permit, and the count goes on from there.
                    assertThat(Stream.generate(() -> Tests.passes(call)).limit(7))
                            .containsExactly(false, true, false, true, true, false, false);
                    assertThat(output.getAll()).containsOnlyOnce("Strategy 'evenOnly' fails");
                    assertThat(context.getBean(HealthIndicator.class)
                                    .health()
                                    .getStatus()
                                    .getCode())
                            .isEqualTo("DEGRADED");
                });
    }

    @Test
    void aListenerHearsEachDecisionAndBreaksNoCall() {
        List<Decision.Outcome> heard = new ArrayList<>();
        withoutRedis
                .withPropertyValues("limiter.store=memory")
                .withBean("broken", DecisionListener.class, () -> _ -> {
                    throw new AssertionError("broken listener");
                })
                .withBean("working", DecisionListener.class, () -> decision -> heard.add(decision.outcome()))
                .run(context -> assertThat(Tests.passes(3, context.getBean(Api.class)::call))
                        .isEqualTo(2));
        assertThat(heard).containsExactly(Decision.Outcome.ALLOWED, Decision.Outcome.ALLOWED, Decision.Outcome.REFUSED);
    }

    @Test
    void hintsCoverTheScriptsAndTheProperties() {
        RuntimeHints hints = new RuntimeHints();
        new LimiterRuntimeHints().registerHints(hints, getClass().getClassLoader());
        assertThat(hints)
                .matches(RuntimeHintsPredicates.resource().forResource("io/limiter/redis/batch.lua"))
                .matches(RuntimeHintsPredicates.reflection().onType(LimiterProperties.Limit.class))
                .matches(RuntimeHintsPredicates.reflection().onField(LettuceConnectionFactory.class, "configuration"));
    }
}
