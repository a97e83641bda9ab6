package io.limiter.autoconfigure;

import io.limiter.aop.LimitedMethods;
import io.limiter.web.ClientAddresses;
import io.limiter.web.CountHeaders;
import io.limiter.web.reactive.ReactiveWeb;
import io.limiter.web.reactive.RefusalAdapter;
import io.limiter.web.servlet.RefusalResolver;
import io.limiter.web.servlet.ServletWeb;
import java.util.function.BiFunction;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;

/** The beans of each web stack. */
final class WebConfiguration {

    private WebConfiguration() {}

    private static <T> T create(
            LimiterAutoConfiguration.Configured configured, BiFunction<ClientAddresses, CountHeaders, T> web) {
        LimiterProperties properties = configured.properties();
        return web.apply(
                new ClientAddresses(properties.trustedProxies()),
                CountHeaders.valueOf(properties.http().headers().name()));
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication
    @ConditionalOnClass(name = "org.apache.catalina.valves.ValveBase")
    @Conditional(OnLimiterEnabled.class)
    static class Tomcat {

        @Bean
        static UndeclaredForwarding limiterUndeclaredForwarding(Environment environment) {
            return new UndeclaredForwarding(environment);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @ConditionalOnClass(name = "org.springframework.web.servlet.DispatcherServlet")
    @Conditional(OnLimiterEnabled.class)
    static class Servlet {

        @Bean
        ServletWeb limiterWeb(LimiterAutoConfiguration.Configured configured) {
            return create(configured, ServletWeb::new);
        }

        @Bean
        RefusalResolver limiterRefusalResolver(ServletWeb web, ApplicationContext context) {
            return new RefusalResolver(web, context);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    @ConditionalOnClass(name = "org.springframework.web.reactive.DispatcherHandler")
    @Conditional(OnLimiterEnabled.class)
    static class Reactive {

        @Bean
        ReactiveWeb limiterWeb(LimiterAutoConfiguration.Configured configured) {
            return create(configured, ReactiveWeb::new);
        }

        @Bean
        RefusalAdapter limiterRefusalAdapter(ReactiveWeb web, ApplicationContext context) {
            return new RefusalAdapter(web, context, LimitedMethods::isDecidedWhenCalled);
        }
    }
}
