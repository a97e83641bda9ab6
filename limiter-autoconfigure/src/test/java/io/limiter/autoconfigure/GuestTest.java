package io.limiter.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.lettuce.core.resource.ClientResources;
import io.limiter.RateLimit;
import io.limiter.RateLimiter;
import io.limiter.support.BothClients;
import io.limiter.support.RedisProcess;
import io.netty.util.HashedWheelTimer;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.spring.data.connection.RedissonConnectionFactory;
import org.springframework.boot.actuate.autoconfigure.data.redis.RedisHealthContributorAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.data.redis.RedisReactiveHealthContributorAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.endpoint.EndpointAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.health.HealthContributorAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.health.HealthEndpointAutoConfiguration;
import org.springframework.boot.actuate.health.CompositeHealth;
import org.springframework.boot.actuate.health.HealthEndpoint;
import org.springframework.boot.actuate.health.Status;
import org.springframework.boot.autoconfigure.AutoConfigurationPackage;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.autoconfigure.cache.CacheAutoConfiguration;
import org.springframework.boot.autoconfigure.data.redis.ClientResourcesBuilderCustomizer;
import org.springframework.boot.autoconfigure.data.redis.LettuceClientConfigurationBuilderCustomizer;
import org.springframework.boot.autoconfigure.data.redis.RedisAutoConfiguration;
import org.springframework.boot.autoconfigure.data.redis.RedisConnectionDetails;
import org.springframework.boot.autoconfigure.data.redis.RedisReactiveAutoConfiguration;
import org.springframework.boot.autoconfigure.data.redis.RedisRepositoriesAutoConfiguration;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.caffeine.CaffeineCacheManager;
import org.springframework.cache.concurrent.ConcurrentMapCacheManager;
import org.springframework.data.redis.cache.RedisCacheManager;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.core.ReactiveStringRedisTemplate;
import org.springframework.data.redis.core.RedisKeyValueAdapter;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.oxm.Marshaller;
import redis.clients.authentication.core.Token;

/**
 * What the starter's libraries switch on. A class loader hides the jars that the starter's pom excludes; the
 * applications in compatibility/ try the pom itself, on both generations of Boot.
 */
@Isolated("It looks at all threads")
class GuestTest {

    private static final RedisProcess REDIS = RedisProcess.started();

    private final ApplicationContextRunner bare = new ApplicationContextRunner()
            .withPropertyValues(
                    "spring.application.name=guest",
                    "limiter.timeout=20s",
                    "management.endpoint.health.show-components=always",
                    "spring.data.redis.host=127.0.0.1",
                    "spring.data.redis.port=" + REDIS.port());
    private final ApplicationContextRunner declaresRedis = bare.withUserConfiguration(Application.class)
            .withClassLoader(new FilteredClassLoader(RedissonConnectionFactory.class));
    private final ApplicationContextRunner declaresCaffeine =
            declaresRedis.withClassLoader(new FilteredClassLoader(RedissonConnectionFactory.class, Marshaller.class));
    private final ApplicationContextRunner declaresNothing = declaresRedis.withClassLoader(
            new FilteredClassLoader(RedissonConnectionFactory.class, Marshaller.class, CanIgnoreReturnValue.class));

    @AfterAll
    static void stopRedis() {
        REDIS.close();
    }

    @Test
    void anApplicationWithNoCacheLibraryKeepsTheSimpleCache() {
        declaresNothing.run(context ->
                assertThat(context).getBean(CacheManager.class).isInstanceOf(ConcurrentMapCacheManager.class));
    }

    @Test
    void anApplicationWithCaffeineKeepsIt() {
        declaresCaffeine.run(
                context -> assertThat(context).getBean(CacheManager.class).isInstanceOf(CaffeineCacheManager.class));
    }

    @ParameterizedTest
    @ValueSource(strings = {"spring.cache.type=caffeine", "spring.cache.caffeine.spec=maximumSize=10"})
    void aPropertyThatAsksForCaffeineGetsIt(String property) {
        declaresNothing
                .withPropertyValues(property)
                .run(context ->
                        assertThat(context).getBean(CacheManager.class).isInstanceOf(CaffeineCacheManager.class));
    }

    @ParameterizedTest
    @ValueSource(strings = {"limiter.enabled=true", "limiter.enabled=false", "limiter.store=memory"})
    void healthIsUpWhileRedisIsDown(String property) {
        declaresNothing
                .withPropertyValues(
                        property, "limiter.timeout=500ms", "spring.data.redis.port=" + RedisProcess.freePort())
                .run(context -> {
                    CompositeHealth health = (CompositeHealth)
                            context.getBean(HealthEndpoint.class).health();
                    assertThat(health.getStatus()).isEqualTo(Status.UP);
                    assertThat(health.getComponents()).containsOnlyKeys("limiter", "ping");
                });
    }

    @Test
    void springOxmAloneDoesNotCountAsDeclaringRedis() {
        declaresRedis
                .withClassLoader(new FilteredClassLoader(RedissonConnectionFactory.class, Token.class))
                .run(context -> assertThat(context).hasSingleBean(CaffeineCacheManager.class));
    }

    @Test
    void noRedisRepositoriesAreSetUp() {
        declaresNothing.run(context -> assertThat(context).doesNotHaveBean(RedisKeyValueAdapter.class));
    }

    @Test
    void anApplicationThatDeclaresRedisKeepsAllThatBootDoes() {
        declaresRedis.run(context -> assertThat(context)
                .hasSingleBean(RedisCacheManager.class)
                .hasSingleBean(RedisKeyValueAdapter.class)
                .hasBean("redisHealthContributor")
                .doesNotHaveBean(ClientResourcesBuilderCustomizer.class));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "spring.cache.type=redis",
                "spring.cache.redis.time-to-live=1m",
                "management.health.redis.enabled=true",
                "spring.data.redis.repositories.enabled=true"
            })
    void aPropertyThatAsksForARedisFeatureCountsAsDeclaringRedis(String property) {
        declaresNothing
                .withPropertyValues(property)
                .run(context -> assertThat(context)
                        .hasSingleBean(RedisCacheManager.class)
                        .hasSingleBean(RedisKeyValueAdapter.class)
                        .hasBean("redisHealthContributor"));
    }

    @Test
    void settingsOfACacheTypeThatIsNotChosenAskForNothing() {
        declaresNothing
                .withPropertyValues("spring.cache.type=simple", "spring.cache.redis.time-to-live=1m")
                .run(context -> assertThat(context).doesNotHaveBean("redisHealthContributor"));
    }

    @BothClients
    void theLimiterAndTheTemplateReachRedis(String client) {
        declaresNothing
                .withPropertyValues("spring.data.redis.client-type=" + client)
                .run(context -> {
                    RateLimiter limiter = context.getBean(RateLimiter.class);
                    limiter.define(RateLimit.builder(client)
                            .max(1)
                            .window(Duration.ofHours(1))
                            .build());
                    assertThat(limiter.tryAcquire(client, "ann").allowed()).isTrue();
                    assertThat(context.getBean(StringRedisTemplate.class).keys("limiter:guest:" + client + ":*"))
                            .hasSize(1);
                    assertThat(context.getBean(RedisConnectionFactory.class)
                                    .getClass()
                                    .getSimpleName())
                            .startsWithIgnoringCase(client);
                });
    }

    @Test
    void connectionDetailsAndCustomizersApply() {
        HashedWheelTimer timer = new HashedWheelTimer();
        RedisConnectionDetails details = new RedisConnectionDetails() {
            @Override
            public Standalone getStandalone() {
                return Standalone.of("127.0.0.1", REDIS.port());
            }
        };
        declaresNothing
                .withPropertyValues("spring.data.redis.port=" + RedisProcess.freePort())
                .withBean(RedisConnectionDetails.class, () -> details)
                .withBean(ClientResourcesBuilderCustomizer.class, () -> resources -> resources.timer(timer))
                .withBean(LettuceClientConfigurationBuilderCustomizer.class, () -> client -> client.clientName("mine"))
                .run(context -> {
                    assertThat(context.getBean(ReactiveStringRedisTemplate.class)
                                    .hasKey("absent")
                                    .block())
                            .isFalse();
                    assertThat(REDIS.<String>ask(redis -> redis.clientList())).contains("name=mine");
                    assertThat(context.getBean(ClientResources.class).timer()).isSameAs(timer);
                });
        timer.stop();
    }

    @ParameterizedTest
    @ValueSource(strings = {"limiter.enabled=false", "limiter.store=memory"})
    void bootsClientHasNoThreadOrConnectionUntilItIsUsed(String property) {
        try (RedisProcess redis = RedisProcess.started()) {
            Set<Thread> before = Thread.getAllStackTraces().keySet();
            declaresNothing
                    .withPropertyValues(property, "spring.data.redis.port=" + redis.port())
                    .run(context -> {
                        Set<Thread> started =
                                new HashSet<>(Thread.getAllStackTraces().keySet());
                        started.removeAll(before);
                        assertThat(started).noneMatch(thread -> thread.getName().startsWith("lettuce"));
                        assertThat(redis.<String>ask(client -> client.clientList()))
                                .hasLineCount(1);
                        assertThat(context.getBean(StringRedisTemplate.class).hasKey("absent"))
                                .isFalse();
                    });
        }
    }

    @Test
    void anExclusionOfBootsRedisHolds() {
        declaresNothing
                .withPropertyValues(
                        "limiter.store=memory",
                        "spring.autoconfigure.exclude=" + RedisAutoConfiguration.class.getName())
                .run(context -> assertThat(context).doesNotHaveBean(RedisConnectionFactory.class));
    }

    @Test
    void aSliceThatImportsBootsRedisGetsIt() {
        bare.withUserConfiguration(RedisSlice.class)
                .withClassLoader(new FilteredClassLoader(RedissonConnectionFactory.class, Marshaller.class))
                .run(context -> assertThat(context).hasSingleBean(StringRedisTemplate.class));
    }

    @EnableCaching
    @AutoConfigurationPackage
    @ImportAutoConfiguration({
        LimiterAutoConfiguration.class,
        LateRedisAutoConfiguration.class,
        RedisAutoConfiguration.class,
        RedisReactiveAutoConfiguration.class,
        RedisRepositoriesAutoConfiguration.class,
        CacheAutoConfiguration.class,
        EndpointAutoConfiguration.class,
        HealthEndpointAutoConfiguration.class,
        HealthContributorAutoConfiguration.class,
        RedisHealthContributorAutoConfiguration.class,
        RedisReactiveHealthContributorAutoConfiguration.class
    })
    static class Application {}

    @ImportAutoConfiguration(RedisAutoConfiguration.class)
    static class RedisSlice {}
}
