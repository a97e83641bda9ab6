package io.limiter.autoconfigure;

import io.limiter.engine.Enforcer;
import io.limiter.expression.WebStack;
import io.limiter.limits.LocalRefusalLog;
import io.limiter.limits.RefusalLog;
import io.limiter.limits.Strategies;
import io.limiter.memory.Ticker;
import io.limiter.observe.LimitListing;
import io.limiter.observe.LimiterHealth;
import io.limiter.observe.LimiterMetrics;
import io.limiter.observe.RefusedKeys;
import io.limiter.redis.RedisRefusalLog;
import io.limiter.redis.RedisStore;
import io.limiter.redis.client.ClientListener;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;

/** Metrics, health and the endpoint, each where its library is present. */
@Configuration(proxyBeanMethods = false)
@Import({OverridesConfiguration.class, EndpointConfiguration.class})
class ObserveConfiguration {

    private static final String HEALTH_SWITCH = "management.health.limiter.enabled";

    @Bean
    LimiterHealth limiterHealth(
            Backend backend,
            Strategies strategies,
            ObjectProvider<WebStack> webs,
            OverridesConfiguration.Overrides overrides) {
        return new LimiterHealth(() -> Stream.of(
                        backend.redis().stream().flatMap(redis -> redis.faults().stream()),
                        Stream.ofNullable(overrides.stored()).flatMap(stored -> stored.fault().stream()),
                        strategies.failing().stream().map(name -> "Strategy '" + name + "' fails"),
                        webs.stream().flatMap(WebStack::faults))
                .flatMap(faults -> faults)
                .toList());
    }

    /** {@code keys} is null where the most refused keys are not counted. */
    record Refusals(@Nullable RefusedKeys keys) {}

    /** Only the endpoint shows them, so by default an application that does not expose it does not count them. */
    @Bean
    Refusals limiterRefusals(
            LimiterAutoConfiguration.Configured configured,
            Backend backend,
            Enforcer enforcer,
            Ticker ticker,
            LimiterAutoConfiguration.Listeners listeners,
            ObjectProvider<LimitListing> endpoint) {
        Boolean wanted = configured.properties().refusedKeys().enabled();
        if (!configured.properties().enabled() || !(wanted != null ? wanted : endpoint.getIfAvailable() != null)) {
            return new Refusals(null);
        }
        RefusalLog log = backend.redis().<RefusalLog>map(RedisRefusalLog::new).orElseGet(LocalRefusalLog::new);
        RefusedKeys keys = new RefusedKeys(log, enforcer, ticker::micros);
        listeners.all().add(keys);
        return new Refusals(keys);
    }

    @Bean
    PeriodicTask limiterRefusalsPublishing(Refusals refusals) {
        RefusedKeys keys = refusals.keys;
        return new PeriodicTask("refusals", RefusedKeys.PUBLISH_INTERVAL, keys == null ? null : keys::publish);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "io.micrometer.core.instrument.MeterRegistry")
    static class Metrics {

        @Bean
        SmartInitializingSingleton limiterMetrics(
                ObjectProvider<MeterRegistry> registries,
                Backend backend,
                LimiterAutoConfiguration.Listeners listeners) {
            return () -> registries.ifUnique(registry -> {
                LimiterMetrics metrics = new LimiterMetrics(
                        registry,
                        () -> backend.redis().filter(RedisStore::isBreakerOpen).isPresent());
                listeners.all().add(metrics);
                backend.redis()
                        .ifPresent(redis -> redis.addListener(new ClientListener() {
                            @Override
                            public void onBatch(int operations, long nanos) {
                                metrics.onBatch(operations, nanos);
                            }

                            @Override
                            public void onShed(String limit) {
                                metrics.onShed(limit);
                            }
                        }));
            });
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.boot.actuate.health.HealthIndicator")
    @ConditionalOnProperty(name = HEALTH_SWITCH, matchIfMissing = true)
    static class Boot3Health {

        @Bean
        LimiterHealth.Boot3 limiterHealthIndicator(LimiterHealth health) {
            return new LimiterHealth.Boot3(health);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.boot.health.contributor.HealthIndicator")
    @ConditionalOnMissingClass("org.springframework.boot.actuate.health.HealthIndicator")
    @ConditionalOnProperty(name = HEALTH_SWITCH, matchIfMissing = true)
    static class Boot4Health {

        @Bean
        LimiterHealth.Boot4 limiterHealthIndicator(LimiterHealth health) {
            return new LimiterHealth.Boot4(health);
        }
    }
}
