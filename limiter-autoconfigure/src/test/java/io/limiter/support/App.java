package io.limiter.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.limiter.InvalidLimitException;
import io.limiter.RateLimit;
import io.limiter.RateLimiter;
import io.limiter.autoconfigure.LimiterAutoConfiguration;
import io.limiter.engine.Enforcer;
import io.limiter.observe.LimiterHealth;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.Banner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.actuate.autoconfigure.security.reactive.ReactiveManagementWebSecurityAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.security.servlet.ManagementWebSecurityAutoConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.autoconfigure.data.redis.RedisAutoConfiguration;
import org.springframework.boot.autoconfigure.data.redis.RedisRepositoriesAutoConfiguration;
import org.springframework.boot.autoconfigure.jdbc.DataSourceAutoConfiguration;
import org.springframework.boot.autoconfigure.jms.JmsAutoConfiguration;
import org.springframework.boot.autoconfigure.jms.activemq.ActiveMQAutoConfiguration;
import org.springframework.boot.autoconfigure.security.reactive.ReactiveSecurityAutoConfiguration;
import org.springframework.boot.autoconfigure.security.reactive.ReactiveUserDetailsServiceAutoConfiguration;
import org.springframework.boot.autoconfigure.security.servlet.SecurityAutoConfiguration;
import org.springframework.boot.autoconfigure.security.servlet.UserDetailsServiceAutoConfiguration;
import org.springframework.boot.autoconfigure.ssl.SslAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.StandardEnvironment;

/** A running Boot application with the limiter. Each has a name of its own, unless it is another's twin. */
public final class App implements AutoCloseable {

    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    private final Builder recipe;
    private final ConfigurableApplicationContext context;

    private App(Builder recipe, ConfigurableApplicationContext context) {
        this.recipe = recipe;
        this.context = context;
    }

    public static Builder with(Class<?>... beans) {
        return new Builder(List.of(beans));
    }

    /** Another instance of the same application, with these properties changed. */
    public App twin(String... properties) {
        return recipe.set(properties).start();
    }

    public String name() {
        return context.getEnvironment().getProperty("spring.application.name");
    }

    public ConfigurableApplicationContext context() {
        return context;
    }

    public <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    public RateLimiter limiter() {
        return bean(RateLimiter.class);
    }

    /** Defines a limit with a new name, and returns the name. */
    public String define(String strategy, long max, Duration window, UnaryOperator<RateLimit.Builder> more) {
        String name = "l" + UUID.randomUUID().toString().substring(0, 8);
        limiter()
                .define(more.apply(RateLimit.builder(name)
                                .strategy(strategy)
                                .max(max)
                                .window(window))
                        .build());
        return name;
    }

    public String define(String strategy, long max, Duration window) {
        return define(strategy, max, window, UnaryOperator.identity());
    }

    /** How many of so many calls in a row are allowed. */
    public int allowed(String limit, Object key, int calls) {
        return (int) IntStream.range(0, calls)
                .filter(_ -> limiter().tryAcquire(limit, key).allowed())
                .count();
    }

    public List<String> faults() {
        return bean(LimiterHealth.class).faults().get();
    }

    /** A limit's keys in the shared Redis. */
    public Set<String> keys(String limit) {
        return SharedRedis.ask(redis -> redis.keys("limiter:" + name() + ":" + limit + ":*"));
    }

    public int port() {
        return context.getEnvironment().getRequiredProperty("local.server.port", int.class);
    }

    public HttpResponse<String> get(String path, String... headers) {
        return send("GET", path, null, headers);
    }

    /** Headers alternate between name and value. */
    public HttpResponse<String> send(String method, String path, String body, String... headers) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port() + path))
                .timeout(Duration.ofSeconds(60))
                .method(
                        method,
                        body == null ? HttpRequest.BodyPublishers.noBody() : HttpRequest.BodyPublishers.ofString(body));
        if (headers.length > 0) {
            request.headers(headers);
        }
        return Tests.get(() -> HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString()));
    }

    public List<Integer> statuses(int calls, String path, String... headers) {
        return IntStream.range(0, calls)
                .mapToObj(_ -> get(path, headers).statusCode())
                .toList();
    }

    @Override
    public void close() {
        context.close();
    }

    @ImportAutoConfiguration({SslAutoConfiguration.class, RedisAutoConfiguration.class, LimiterAutoConfiguration.class})
    static class Plain {}

    @EnableAutoConfiguration(
            exclude = {
                DataSourceAutoConfiguration.class,
                SecurityAutoConfiguration.class,
                UserDetailsServiceAutoConfiguration.class,
                ManagementWebSecurityAutoConfiguration.class,
                ReactiveSecurityAutoConfiguration.class,
                ReactiveUserDetailsServiceAutoConfiguration.class,
                ReactiveManagementWebSecurityAutoConfiguration.class,
                JmsAutoConfiguration.class,
                ActiveMQAutoConfiguration.class,
                RedisRepositoriesAutoConfiguration.class
            })
    static class Full {}

    public static final class Builder {

        private final List<Class<?>> beans;
        private final Map<String, Object> properties = new LinkedHashMap<>();
        private final List<PropertySource<?>> sources = new ArrayList<>();
        private WebApplicationType web;
        private boolean countsInstances;

        private Builder(List<Class<?>> beans) {
            this.beans = new ArrayList<>(beans);
            // The long timeout keeps a slow machine from turning a test of counting into one of outages.
            set(
                    "spring.application.name=app-"
                            + UUID.randomUUID().toString().substring(0, 8),
                    "limiter.timeout=20s",
                    "server.port=0",
                    "server.address=127.0.0.1",
                    "server.shutdown=immediate",
                    "springdoc.api-docs.enabled=false",
                    "spring.cloud.compatibility-verifier.enabled=false",
                    "spring.data.redis.host=" + SharedRedis.ADDRESS.getHostString(),
                    "spring.data.redis.port=" + SharedRedis.ADDRESS.getPort());
        }

        public Builder set(String... assignments) {
            for (String assignment : assignments) {
                String[] parts = assignment.split("=", 2);
                properties.put(parts[0], parts[1]);
            }
            return this;
        }

        /** Uses the Redis on this loopback port, with the default timeout. */
        public Builder redis(int port) {
            properties.remove("limiter.timeout");
            return set("spring.data.redis.host=127.0.0.1", "spring.data.redis.port=" + port);
        }

        /** Takes precedence over what is {@link #set}. */
        public Builder source(PropertySource<?> source) {
            sources.add(source);
            return this;
        }

        /** With all of Boot's auto-configuration. */
        public Builder full(WebApplicationType type) {
            this.web = type;
            return this;
        }

        /** As in production. It is off otherwise, since its calls would spring traps and spoil counts of commands. */
        public Builder countingInstances() {
            this.countsInstances = true;
            return this;
        }

        public Builder add(Class<?>... more) {
            beans.addAll(List.of(more));
            return this;
        }

        public App start() {
            StandardEnvironment environment = new StandardEnvironment();
            environment.getPropertySources().addFirst(new MapPropertySource("test", new LinkedHashMap<>(properties)));
            sources.forEach(environment.getPropertySources()::addFirst);
            SpringApplication application = new SpringApplication(web == null ? Plain.class : Full.class);
            application.addInitializers(context ->
                    beans.forEach(type -> ((GenericApplicationContext) context).registerBean(type.getName(), type)));
            if (!countsInstances) {
                application.addInitializers(context -> context.getBeanFactory()
                        .addBeanPostProcessor(new BeanPostProcessor() {
                            @Override
                            public Object postProcessAfterInitialization(Object bean, String name) {
                                if (bean instanceof Enforcer enforcer) {
                                    enforcer.instances().close();
                                }
                                return bean;
                            }
                        }));
            }
            application.setWebApplicationType(web == null ? WebApplicationType.NONE : web);
            application.setEnvironment(environment);
            application.setBannerMode(Banner.Mode.OFF);
            application.setLogStartupInfo(false);
            application.setRegisterShutdownHook(false);
            return new App(this, application.run());
        }

        /** The mistake that stops startup, as its problem and its remedy. */
        public String mistake() {
            Throwable failure = catchThrowable(() -> start().close());
            assertThat(failure).as("startup failure").isNotNull();
            assertThat(NestedExceptionUtils.getMostSpecificCause(failure)).isInstanceOf(InvalidLimitException.class);
            return NestedExceptionUtils.getMostSpecificCause(failure).getMessage();
        }
    }
}
