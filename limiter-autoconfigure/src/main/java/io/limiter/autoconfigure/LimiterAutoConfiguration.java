package io.limiter.autoconfigure;

import io.limiter.DecisionListener;
import io.limiter.InMemoryCounters;
import io.limiter.RateLimiter;
import io.limiter.aop.LimitedMethods;
import io.limiter.engine.DefaultRateLimiter;
import io.limiter.engine.Enforcer;
import io.limiter.engine.Threads;
import io.limiter.limits.LimitCatalog;
import io.limiter.limits.LimitRegistry;
import io.limiter.limits.Strategies;
import io.limiter.memory.AdjustableTicker;
import io.limiter.memory.Ticker;
import io.limiter.spi.CounterStrategy;
import io.limiter.web.CarriedRequest;
import io.limiter.web.ClientAddresses;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.aop.AopAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.DependsOn;
import org.springframework.context.annotation.EnableAspectJAutoProxy;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportRuntimeHints;
import org.springframework.core.env.Environment;

/**
 * Wires the limiter. It looks the application's beans up when it needs them, so it has no order among Boot's
 * auto-configurations, whose names differ between Boot 3 and 4. A test slice imports this one class.
 */
@AutoConfiguration
@EnableAspectJAutoProxy
@Import({
    AopAutoConfiguration.class,
    AnnotationConfiguration.class,
    WebConfiguration.class,
    PathLimitConfiguration.class,
    ObserveConfiguration.class
})
@ImportRuntimeHints(LimiterRuntimeHints.class)
public class LimiterAutoConfiguration {

    /** The properties as they were at startup. Wrapped, as Boot would bind a bean of their own type again. */
    record Configured(LimiterProperties properties) {}

    @Bean
    Configured limiterConfigured(Environment environment) {
        return new Configured(PropertiesReader.read(environment));
    }

    @Bean
    AdjustableTicker limiterTicker() {
        return new AdjustableTicker();
    }

    @Bean
    Threads limiterThreads() {
        return new Threads();
    }

    @Bean
    Backend limiterBackend(Configured configured, Environment environment, Ticker ticker, ListableBeanFactory beans) {
        String application =
                environment.getProperty("spring.application.name", "").strip();
        return new Backend(configured.properties, application, ticker, beans);
    }

    @Bean
    RedisLifecycle limiterRedisLifecycle(Backend backend, ApplicationContext context) {
        return new RedisLifecycle(backend, context);
    }

    @Bean
    Strategies limiterStrategies(Backend backend, Threads threads, ListableBeanFactory beans) {
        return new Strategies(
                backend.strategies(), beans.getBeansOfType(CounterStrategy.class), threads::newStrategyPool);
    }

    @Bean
    LimitRegistry limiterLimits(Configured configured, Strategies strategies) {
        return new LimitRegistry(strategies, configured.properties.enabled());
    }

    @Bean
    LimitCatalog limiterCatalog(Configured configured, Strategies strategies, LimitRegistry limits) {
        return new LimitCatalog(configured.properties.forLimits(), strategies, limits);
    }

    /** Depends on the backend so that it closes first: waiting calls end before their connection does. */
    @Bean
    @DependsOn("limiterBackend")
    Enforcer limiterEnforcer(
            Configured configured, LimitRegistry limits, Threads threads, Ticker ticker, Listeners listeners) {
        LimiterProperties properties = configured.properties;
        Enforcer.Settings settings = new Enforcer.Settings(
                properties.timeout(),
                properties.onOutage(),
                properties.refusalCache().ttl(),
                properties.refusalCache().size(),
                properties.maxWaiters());
        return new Enforcer(settings, limits, threads, ticker, listeners.all);
    }

    /** Filled once all beans exist, since a listener may itself use the limiter. */
    record Listeners(List<DecisionListener> all) {}

    @Bean
    Listeners limiterListeners() {
        return new Listeners(new CopyOnWriteArrayList<>());
    }

    /** Not named rateLimiter, which applications often use for a bean of another library's. */
    @Bean
    @ConditionalOnMissingBean
    RateLimiter limiterRateLimiter(LimitRegistry limits, Enforcer enforcer, LimitedMethods methods) {
        return new DefaultRateLimiter(limits, enforcer, methods::scanOnce, CarriedRequest::refusedWith);
    }

    @Bean
    @ConditionalOnProperty(name = "limiter.store", havingValue = "memory")
    InMemoryCounters limiterInMemoryCounters(Backend backend, AdjustableTicker ticker, Enforcer enforcer) {
        return backend.memory().controls(ticker, enforcer::forgetCounters);
    }

    @Bean
    LiveTuning limiterLiveTuning(
            Environment environment, ObjectProvider<LimitCatalog> catalog, ObjectProvider<ClientAddresses> addresses) {
        return new LiveTuning(environment, catalog::getObject, addresses);
    }

    /** Checks every limit, then gets the connection and the scripts ready for the first call. */
    @Bean
    SmartInitializingSingleton limiterStartup(
            LimitedMethods methods,
            LimitCatalog catalog,
            LimitRegistry limits,
            Enforcer enforcer,
            Backend backend,
            Listeners listeners,
            ObjectProvider<DecisionListener> listenerBeans) {
        return () -> {
            methods.scan();
            catalog.checkComplete();
            listenerBeans.orderedStream().forEach(listeners.all::add);
            backend.redis().ifPresent(redis -> {
                redis.client().awaitConnection();
                Set<String> unwarmed = new HashSet<>(backend.strategies().keySet());
                limits.all().stream()
                        .filter(limit -> limit.isActive()
                                && unwarmed.remove(limit.settings().strategy()))
                        .forEach(enforcer::warmUp);
                enforcer.instances().start();
            });
        };
    }
}
