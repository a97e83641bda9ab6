package io.limiter.faults;

import static io.limiter.faults.Invariants.HOUR;
import static org.assertj.core.api.Assertions.assertThat;

import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisCredentials;
import io.lettuce.core.RedisCredentialsProvider;
import io.lettuce.core.protocol.ProtocolVersion;
import io.lettuce.core.resource.ClientResources;
import io.limiter.Decision;
import io.limiter.RateLimit;
import io.limiter.RateLimiter;
import io.limiter.autoconfigure.LimiterAutoConfiguration;
import io.limiter.support.App;
import io.limiter.support.BothClients;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import io.netty.resolver.AddressResolver;
import io.netty.resolver.AddressResolverGroup;
import io.netty.resolver.DefaultAddressResolverGroup;
import io.netty.resolver.DefaultNameResolver;
import io.netty.util.concurrent.EventExecutor;
import io.netty.util.concurrent.Promise;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.data.redis.ClientResourcesBuilderCustomizer;
import org.springframework.boot.autoconfigure.data.redis.LettuceClientConfigurationBuilderCustomizer;
import org.springframework.boot.autoconfigure.data.redis.LettuceClientOptionsBuilderCustomizer;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Scope;
import org.springframework.context.annotation.ScopedProxyMode;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.connection.lettuce.RedisCredentialsProviderFactory;
import redis.clients.jedis.Jedis;

/** The limiter connects wherever the application does. */
@ExtendWith(OutputCaptureExtension.class)
class ConnectionSettingsTest {

    private final RedisProcess redis = RedisProcess.started();

    @AfterEach
    void stop() {
        redis.close();
    }

    private void assertCounts(App.Builder application) {
        try (App app = application.start()) {
            String limit = app.define("fixed-window", 5, HOUR);
            assertThat(app.limiter().tryAcquire(limit, "k").outcome()).isEqualTo(Decision.Outcome.ALLOWED);
            assertThat(app.faults()).isEmpty();
        }
    }

    private String keyspace() {
        try (Jedis admin = new Jedis("127.0.0.1", redis.port())) {
            admin.auth("default", "p@ss");
            return admin.info("keyspace");
        }
    }

    @BothClients
    void aUserThatHasNoPassword(String client) {
        redis.ask(admin -> admin.aclSetUser("app", "on", "nopass", "~*", "+@all") + admin.aclSetUser("default", "off"));
        assertCounts(App.with()
                .redis(redis.port())
                .set("spring.data.redis.username=app", "spring.data.redis.client-type=" + client));
    }

    static class Resp2 implements LettuceClientOptionsBuilderCustomizer {

        @Override
        public void customize(ClientOptions.Builder options) {
            options.protocolVersion(ProtocolVersion.RESP2);
        }
    }

    @BothClients
    void aUrlWithAnEmptyUserOnResp2(String client) {
        redis.ask(admin -> admin.configSet("requirepass", "pw"));
        assertCounts(App.with(Resp2.class)
                .set(
                        "spring.data.redis.url=redis://:pw@" + redis.address(),
                        "spring.data.redis.client-type=" + client));
    }

    static class OwnNames implements ClientResourcesBuilderCustomizer {

        @Override
        public void customize(ClientResources.Builder resources) {
            resources.addressResolverGroup(new AddressResolverGroup<InetSocketAddress>() {
                @Override
                protected AddressResolver<InetSocketAddress> newResolver(EventExecutor executor) {
                    return new DefaultNameResolver(executor) {
                        @Override
                        protected void doResolve(String host, Promise<InetAddress> address) {
                            address.setSuccess(InetAddress.getLoopbackAddress());
                        }
                    }.asAddressResolver();
                }
            });
        }
    }

    static class JdkNames implements ClientResourcesBuilderCustomizer {

        @Override
        public void customize(ClientResources.Builder resources) {
            resources.addressResolverGroup(DefaultAddressResolverGroup.INSTANCE);
        }
    }

    @Test
    void theApplicationsOwnNameResolution() {
        assertCounts(App.with(OwnNames.class).redis(redis.port()).set("spring.data.redis.host=redis.invalid"));
        assertCounts(App.with(JdkNames.class).redis(redis.port()).set("spring.data.redis.host=localhost"));
    }

    static class Tokens implements LettuceClientConfigurationBuilderCustomizer, RedisCredentialsProviderFactory {

        private final AtomicInteger providers = new AtomicInteger();
        private final AtomicInteger logins = new AtomicInteger();
        private volatile String password = "wrong";

        @Override
        public void customize(LettuceClientConfiguration.LettuceClientConfigurationBuilder client) {
            client.redisCredentialsProviderFactory(this);
        }

        @Override
        public RedisCredentialsProvider createCredentialsProvider(RedisConfiguration configuration) {
            providers.incrementAndGet();
            return RedisCredentialsProvider.from(() -> {
                logins.incrementAndGet();
                return RedisCredentials.just("default", password);
            });
        }
    }

    @Test
    void aWrongPasswordIsTriedEverMoreRarelyWithOneProvider() {
        redis.ask(admin -> admin.configSet("requirepass", "right"));
        try (App app = App.with(Tokens.class).redis(redis.port()).start()) {
            Tokens tokens = app.bean(Tokens.class);
            int providers = tokens.providers.get();
            int before = tokens.logins.get();
            long start = System.currentTimeMillis();
            Tests.until(() -> tokens.logins.get() >= before + 6);
            assertThat(System.currentTimeMillis() - start)
                    .as("the least that five pauses take")
                    .isGreaterThan(2400);
            tokens.password = "right";
            Invariants.awaitCounting(app);
            assertThat(tokens.providers).hasValue(providers);
        }
    }

    static class Scoped {

        @Bean
        @Scope(scopeName = "prototype", proxyMode = ScopedProxyMode.TARGET_CLASS)
        LettuceConnectionFactory redisConnectionFactory(Environment environment) {
            return new LettuceConnectionFactory(
                    "127.0.0.1", environment.getRequiredProperty("spring.data.redis.port", int.class));
        }
    }

    @Test
    void aFactoryThatIsAScopedProxy() {
        assertCounts(App.with(Scoped.class).redis(redis.port()));
        assertThat(keyspace()).contains("db0:");
    }

    @ParameterizedTest
    @ValueSource(strings = {"redis://:p%40ss@", " REDIS://default:p%40ss@"})
    void aRedisOfItsOwn(String start) {
        redis.ask(admin -> admin.configSet("requirepass", "p@ss"));
        assertCounts(App.with()
                .source(new SystemEnvironmentPropertySource(
                        "test-systemEnvironment", Map.of("LIMITER_REDIS_URL", start + redis.address() + "/2\r"))));
        assertThat(keyspace()).contains("db2:");
    }

    @ParameterizedTest
    @ValueSource(strings = {"localhost:6379", "http://:secret@localhost", "redis://:secret word@localhost"})
    void aBadUrlStopsStartupWithoutShowingItsPassword(String url, CapturedOutput output) {
        assertThat(App.with().set("limiter.redis.url=" + url).mistake()).contains("limiter.redis.url", "redis://");
        assertThat(output.getAll()).doesNotContain("secret");
    }

    @BothClients
    void stoppingTheContextDisconnectsUntilItStartsAgain(String client) {
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        try (App app = App.with()
                .redis(redis.port())
                .set("spring.data.redis.client-type=" + client)
                .start()) {
            String limit = app.define("fixed-window", 5, HOUR);
            Decision grant = app.limiter().tryAcquire(limit, "k", 3);
            app.limiter().tryAcquire(limit, "k");

            app.context().stop();
            Tests.until(() -> redis.ask(admin -> admin.info("clients")).contains("connected_clients:1\r"));
            Tests.until(() -> Thread.getAllStackTraces().keySet().stream()
                    .noneMatch(thread ->
                            !before.contains(thread) && thread.getName().startsWith("limiter-redis")));
            app.limiter().refund(grant);
            assertThat(app.limiter().tryAcquire(limit, "other").outcome()).isEqualTo(Decision.Outcome.OUTAGE);
            assertThat(app.faults()).singleElement().asString().contains("context is stopped");

            app.context().start();
            assertThat(app.limiter().tryAcquire(limit, "k").remaining()).isEqualTo(3);
            assertThat(app.faults()).isEmpty();
        }
    }

    record Farewell(RateLimiter limiter, List<Decision.Outcome> outcomes) implements DisposableBean {

        @Override
        public void destroy() {
            outcomes.add(limiter.tryAcquire("farewell", "k").outcome());
        }
    }

    @Test
    void aBeanThatIsBeingDestroyedIsStillCountedInRedis() {
        List<Decision.Outcome> outcomes = new ArrayList<>();
        new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(LimiterAutoConfiguration.class))
                .withPropertyValues("limiter.redis.url=redis://" + redis.address())
                .run(context -> {
                    RateLimiter limiter = context.getBean(RateLimiter.class);
                    limiter.define(
                            RateLimit.builder("farewell").max(1).window(HOUR).build());
                    ((GenericApplicationContext) context.getSourceApplicationContext())
                            .registerBean(Farewell.class, () -> new Farewell(limiter, outcomes));
                    context.getBean(Farewell.class);
                });
        assertThat(outcomes).containsExactly(Decision.Outcome.ALLOWED);
    }
}
