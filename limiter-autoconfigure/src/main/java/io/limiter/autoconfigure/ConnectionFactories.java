package io.limiter.autoconfigure;

import io.limiter.InvalidLimitException;
import io.limiter.redis.client.PipelinedClient;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.Advised;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.util.ClassUtils;

/** Finds the connection factory whose settings the limiter connects with. */
final class ConnectionFactories {

    private ConnectionFactories() {}

    /** {@code url} is {@code limiter.redis.url}. */
    static RedisConnectionFactory find(@Nullable String url, ListableBeanFactory beans) {
        if (url != null) {
            requireLettuce();
            return RedisUrl.factory(url);
        }
        RedisConnectionFactory factory = unwrap(applications(beans));
        if (PipelinedClient.supports(factory)) {
            return factory;
        }
        throw new InvalidLimitException(
                "The limiter cannot connect through a " + factory.getClass().getName() + ".",
                "Set limiter.redis.url, or declare a LettuceConnectionFactory or JedisConnectionFactory bean.");
    }

    private static RedisConnectionFactory applications(ListableBeanFactory beans) {
        RedisConnectionFactory factory =
                beans.getBeanProvider(RedisConnectionFactory.class).getIfUnique();
        if (factory == null && beans.containsBean("redisConnectionFactory")) {
            factory = beans.getBean("redisConnectionFactory", RedisConnectionFactory.class);
        }
        if (factory == null) {
            throw new InvalidLimitException(
                    "The limiter needs one RedisConnectionFactory, and found "
                            + Arrays.toString(beans.getBeanNamesForType(RedisConnectionFactory.class)) + ".",
                    "Mark one as @Primary, or set limiter.redis.url. In a test without Redis, set limiter.store=memory.");
        }
        return factory;
    }

    // A proxy's own fields are empty. Its target may be scoped, as under @RefreshScope.
    private static RedisConnectionFactory unwrap(RedisConnectionFactory factory) {
        try {
            return factory instanceof Advised proxy
                            && proxy.getTargetSource().getTarget() instanceof RedisConnectionFactory target
                    ? unwrap(target)
                    : factory;
        } catch (Exception e) {
            throw new InvalidLimitException(
                    "The RedisConnectionFactory is a proxy whose target is not there at startup: " + e.getMessage(),
                    "Set limiter.redis.url.");
        }
    }

    private static void requireLettuce() {
        if (!ClassUtils.isPresent("io.lettuce.core.RedisClient", ConnectionFactories.class.getClassLoader())) {
            throw new InvalidLimitException(
                    "With limiter.redis.url the limiter connects through Lettuce, which is not on the classpath.",
                    "Add the dependency io.lettuce:lettuce-core.");
        }
    }
}
