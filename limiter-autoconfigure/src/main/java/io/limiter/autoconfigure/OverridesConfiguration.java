package io.limiter.autoconfigure;

import io.limiter.RateLimitOverrides;
import io.limiter.aop.LimitedMethods;
import io.limiter.limits.DefaultRateLimitOverrides;
import io.limiter.limits.LimitRegistry;
import io.limiter.limits.LocalOverrideStore;
import io.limiter.limits.OverrideStore;
import io.limiter.memory.Ticker;
import io.limiter.redis.RedisOverrideStore;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.util.ClassUtils;

/** The overrides, in the store that the properties choose. */
@Configuration(proxyBeanMethods = false)
class OverridesConfiguration {

    private static final boolean SECURITY_PRESENT = ClassUtils.isPresent(
            "org.springframework.security.core.context.SecurityContextHolder",
            OverridesConfiguration.class.getClassLoader());

    /** Apart from the public bean, which a test may replace with a mock. {@code stored} is null without Redis. */
    record Overrides(
            DefaultRateLimitOverrides service, @Nullable RedisOverrideStore stored) {}

    @Bean
    Overrides limiterOverrides(Backend backend, LimitRegistry limits, LimitedMethods methods, Ticker ticker) {
        RedisOverrideStore stored = backend.redis()
                .map(redis -> new RedisOverrideStore(redis, limits.overrides(), ticker::micros))
                .orElse(null);
        OverrideStore store = stored != null ? stored : new LocalOverrideStore(limits.overrides(), ticker::micros);
        return new Overrides(
                new DefaultRateLimitOverrides(
                        limits, store, methods::scanOnce, ticker::micros, OverridesConfiguration::currentUser),
                stored);
    }

    @Bean
    @ConditionalOnMissingBean
    RateLimitOverrides limiterRateLimitOverrides(Overrides overrides) {
        return overrides.service;
    }

    @Bean
    PeriodicTask limiterOverridesPolling(Overrides overrides) {
        RedisOverrideStore stored = overrides.stored;
        return new PeriodicTask("overrides", RedisOverrideStore.POLL_INTERVAL, stored == null ? null : stored::poll);
    }

    private static String currentUser() {
        Authentication user =
                SECURITY_PRESENT ? SecurityContextHolder.getContext().getAuthentication() : null;
        return user == null ? "application" : user.getName();
    }
}
