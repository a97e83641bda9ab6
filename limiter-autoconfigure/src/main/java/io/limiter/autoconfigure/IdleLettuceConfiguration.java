package io.limiter.autoconfigure;

import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.ImportRuntimeHints;

/** Imported by {@link LateRedisAutoConfiguration} alone. It is no {@code @Configuration}, so no scan finds it. */
@ConditionalOnClass(name = "io.lettuce.core.RedisClient")
@ImportRuntimeHints(IdleLettuceCustomizer.Hints.class)
class IdleLettuceConfiguration {

    @Bean
    IdleLettuceCustomizer limiterIdleLettuceCustomizer() {
        return new IdleLettuceCustomizer();
    }
}
