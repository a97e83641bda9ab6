package io.limiter.autoconfigure;

import java.util.stream.Stream;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.ConfigurationPropertyState;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/**
 * Tells whether a library that the starter brings is also the application's own.
 *
 * <p>A classpath does not say who asked for a jar. So the starter's pom excludes a few jars that these libraries bring
 * and the limiter does not need. They come back when the application declares the library. Another library may bring
 * them too; the answer is then yes, which leaves everything as Boot has it. The rarer spring-data-keyvalue cannot serve,
 * nor can spring-context-support: ahead-of-time processing of Spring Data Redis loads their classes.
 */
final class DeclaredLibraries {

    private static final String SPRING_OXM = "org.springframework.oxm.Marshaller";
    private static final String REDIS_AUTHX = "redis.clients.authentication.core.Token";
    private static final String ERROR_PRONE_ANNOTATIONS = "com.google.errorprone.annotations.CanIgnoreReturnValue";
    private static final String LETTUCE_WITH_AUTHX = "io/lettuce/authx/TokenBasedRedisCredentialsProvider.class";

    private final ClassLoader loader;
    private final Environment environment;

    DeclaredLibraries(ClassLoader loader, Environment environment) {
        this.loader = loader;
        this.environment = environment;
    }

    boolean springDataRedis() {
        return hasJarsOfSpringDataRedis() || hasLibraryBuiltOnSpringDataRedis() || asksForRedisFeature();
    }

    boolean caffeine() {
        return isPresent(ERROR_PRONE_ANNOTATIONS) || asksForCache("caffeine");
    }

    /** Applications also have spring-oxm for XML, so the driver must be their own too, where that can be seen. */
    private boolean hasJarsOfSpringDataRedis() {
        return isPresent(SPRING_OXM) && (isPresent(REDIS_AUTHX) || loader.getResource(LETTUCE_WITH_AUTHX) == null);
    }

    /** Of two equally long paths to a library Maven keeps the first, with its exclusions. That may be the starter's. */
    private boolean hasLibraryBuiltOnSpringDataRedis() {
        return Stream.of(
                        "org.springframework.session.data.redis.RedisSessionRepository",
                        "org.springframework.integration.redis.util.RedisLockRegistry",
                        "org.redisson.spring.data.connection.RedissonConnectionFactory")
                .anyMatch(this::isPresent);
    }

    private boolean asksForRedisFeature() {
        return asksForCache("redis")
                || has("management.health.redis.enabled", "true")
                || has("spring.data.redis.repositories.enabled", "true");
    }

    /** Settings for a type of cache count only while no other type is chosen. */
    private boolean asksForCache(String type) {
        return environment.containsProperty("spring.cache.type")
                ? has("spring.cache.type", type)
                : hasPropertiesUnder(ConfigurationPropertyName.of("spring.cache." + type));
    }

    private boolean hasPropertiesUnder(ConfigurationPropertyName prefix) {
        for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
            if (source.containsDescendantOf(prefix) == ConfigurationPropertyState.PRESENT) {
                return true;
            }
        }
        return false;
    }

    private boolean has(String property, String value) {
        return value.equalsIgnoreCase(environment.getProperty(property, "").strip());
    }

    private boolean isPresent(String className) {
        return ClassUtils.isPresent(className, loader);
    }
}
