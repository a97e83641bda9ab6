package io.limiter.autoconfigure;

import io.limiter.RateLimiter;
import io.limiter.engine.Enforcer;
import io.limiter.expression.WebStack;
import io.limiter.limits.LimitCatalog;
import io.limiter.limits.LimitRegistry;
import io.limiter.limits.Strategies;
import io.limiter.observe.LimiterHealth;
import io.limiter.observe.LimiterMetrics;
import io.limiter.observe.RateLimitsEndpoint;
import io.limiter.redis.RedisStore;
import io.limiter.redis.client.ClientListener;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.stream.Stream;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Metrics, health and the endpoint, each where its library is present. */
@Configuration(proxyBeanMethods = false)
class ObserveConfiguration {

    private static final String HEALTH_SWITCH = "management.health.limiter.enabled";

    @Bean
    LimiterHealth limiterHealth(Backend backend, Strategies strategies, ObjectProvider<WebStack> webs) {
        return new LimiterHealth(() -> Stream.of(
                        backend.redis().stream().flatMap(redis -> redis.faults().stream()),
                        strategies.failing().stream().map(name -> "Strategy '" + name + "' fails"),
                        webs.stream().flatMap(WebStack::faults))
                .flatMap(faults -> faults)
                .toList());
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

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(
            name = "org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint")
    static class Actuator {

        @Bean
        @ConditionalOnAvailableEndpoint
        RateLimitsEndpoint limiterEndpoint(
                LimitRegistry limits, Enforcer enforcer, RateLimiter limiter, LimitCatalog catalog) {
            return new RateLimitsEndpoint(limits, enforcer, limiter, catalog::methodsOf);
        }
    }
}
