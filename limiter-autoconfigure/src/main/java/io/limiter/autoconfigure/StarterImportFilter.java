package io.limiter.autoconfigure;

import java.util.Arrays;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanClassLoaderAware;
import org.springframework.boot.autoconfigure.AutoConfigurationImportFilter;
import org.springframework.boot.autoconfigure.AutoConfigurationMetadata;
import org.springframework.context.EnvironmentAware;
import org.springframework.core.env.Environment;
import org.springframework.core.env.StandardEnvironment;

/** Keeps Boot from giving the application features of libraries that only the starter brought. */
final class StarterImportFilter implements AutoConfigurationImportFilter, BeanClassLoaderAware, EnvironmentAware {

    /** Boot 3's name, then Boot 4's. Boot passes nested imports such as these through its filters too. */
    private static final Set<String> CAFFEINE_CACHE = Set.of(
            "org.springframework.boot.autoconfigure.cache.CaffeineCacheConfiguration",
            "org.springframework.boot.cache.autoconfigure.CaffeineCacheConfiguration");

    private ClassLoader loader = StarterImportFilter.class.getClassLoader();
    private Environment environment = new StandardEnvironment();

    @Override
    public void setBeanClassLoader(ClassLoader loader) {
        this.loader = loader;
    }

    @Override
    public void setEnvironment(Environment environment) {
        this.environment = environment;
    }

    /** A candidate is null when an earlier filter has dropped it. */
    @Override
    public boolean[] match(@Nullable String[] candidates, AutoConfigurationMetadata metadata) {
        DeclaredLibraries declared = new DeclaredLibraries(loader, environment);
        // A slice such as @DataRedisTest has no late import, and so keeps Boot's Redis where it is.
        boolean redisComesLate = Arrays.asList(candidates).contains(LateRedisAutoConfiguration.class.getName())
                && !declared.springDataRedis();
        boolean[] matches = new boolean[candidates.length];
        for (int i = 0; i < candidates.length; i++) {
            String name = candidates[i];
            matches[i] = name != null
                    && !(redisComesLate && LateRedisAutoConfiguration.BOOT_REDIS.contains(name))
                    && !(CAFFEINE_CACHE.contains(name) && !declared.caffeine());
        }
        return matches;
    }
}
