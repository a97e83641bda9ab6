package io.limiter.autoconfigure;

import java.util.List;
import java.util.stream.Stream;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigureOrder;
import org.springframework.boot.autoconfigure.condition.ConditionEvaluationReport;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportSelector;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.util.ClassUtils;

/**
 * Imports Boot's Redis connection factory and templates after all other auto-configurations, when only the starter
 * brought Spring Data Redis. {@link StarterImportFilter} has taken them from their usual place.
 *
 * <p>Redis caching, repositories and health, and their like in other libraries, switch on when they see one of these
 * beans. Their conditions have been evaluated by now, so they stay off, while the beans can still be injected.
 */
@AutoConfiguration
@AutoConfigureOrder(Ordered.LOWEST_PRECEDENCE)
@Import(LateRedisAutoConfiguration.Selector.class)
public class LateRedisAutoConfiguration {

    /** Boot 3's names, then Boot 4's, each in the order of import. */
    static final List<String> BOOT_REDIS = List.of(
            "org.springframework.boot.autoconfigure.data.redis.RedisAutoConfiguration",
            "org.springframework.boot.autoconfigure.data.redis.RedisReactiveAutoConfiguration",
            "org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration",
            "org.springframework.boot.data.redis.autoconfigure.DataRedisReactiveAutoConfiguration");

    static final class Selector implements ImportSelector {

        private final ClassLoader loader;
        private final Environment environment;
        private final ConfigurableListableBeanFactory beans;

        Selector(ClassLoader loader, Environment environment, BeanFactory beans) {
            this.loader = loader;
            this.environment = environment;
            this.beans = (ConfigurableListableBeanFactory) beans;
        }

        @Override
        public String[] selectImports(AnnotationMetadata importer) {
            if (new DeclaredLibraries(loader, environment).springDataRedis()) {
                return new String[0];
            }
            List<String> excluded = ConditionEvaluationReport.get(beans).getExclusions();
            return Stream.concat(BOOT_REDIS.stream(), Stream.of(IdleLettuceConfiguration.class.getName()))
                    .filter(name -> ClassUtils.isPresent(name, loader) && !excluded.contains(name))
                    .toArray(String[]::new);
        }
    }
}
