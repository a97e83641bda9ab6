package io.limiter.autoconfigure;

import io.limiter.engine.Enforcer;
import io.limiter.limits.LimitCatalog;
import io.limiter.limits.LimitRegistry;
import io.limiter.web.PathLimits;
import io.limiter.web.PathLimits.Stage;
import io.limiter.web.reactive.PathLimitWebFilter;
import io.limiter.web.reactive.ReactiveWeb;
import io.limiter.web.security.ReactiveLoginGuard;
import io.limiter.web.security.ServletLoginGuard;
import io.limiter.web.servlet.PathLimitFilter;
import io.limiter.web.servlet.ServletWeb;
import jakarta.servlet.DispatcherType;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.ImportRuntimeHints;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.server.WebFilterChainProxy;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.server.WebFilter;

/**
 * The beans of path limits and the login guard. They exist without any such limit too, as a refresh may add one. Without
 * Spring Security, some filter of the application's gives the principal, so the limits that use it come last.
 */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication
@Conditional(OnLimiterEnabled.class)
@ImportRuntimeHints(PathLimitConfiguration.Hints.class)
class PathLimitConfiguration {

    private static final String SECURITY = "org.springframework.security.web.";
    private static final String SECURITY_FILTER = SECURITY + "FilterChainProxy";

    /** The order of Spring Security's filter, on both stacks. */
    private static final int SECURITY_ORDER = -100;

    @Bean
    PathLimits limiterPathLimits(
            Enforcer enforcer,
            LimitRegistry limits,
            ObjectProvider<PathLimits.LoginGuard> logins,
            ConfigurableListableBeanFactory beans,
            Environment environment) {
        String contextPath = environment.getProperty(
                "server.servlet.context-path", environment.getProperty("spring.webflux.base-path", ""));
        return new PathLimits(enforcer, limits, logins.getIfAvailable(() -> _ -> false), beans, contextPath);
    }

    @Bean
    SmartInitializingSingleton limiterPathLimitsStartup(LimitCatalog catalog, PathLimits limits) {
        return () -> catalog.applyToRequests(limits);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    static class Servlet {

        @Bean
        FilterRegistrationBean<PathLimitFilter> limiterFilterBeforeSecurity(ApplicationContext context) {
            int order = Math.max(securityOrder(context), Ordered.HIGHEST_PRECEDENCE + 1) - 1;
            return filter(Stage.BEFORE_SECURITY, order, context);
        }

        @Bean
        FilterRegistrationBean<PathLimitFilter> limiterFilterAfterSecurity(ApplicationContext context) {
            // As a filter, Jersey ends the chain.
            Environment environment = context.getEnvironment();
            int last = "filter".equalsIgnoreCase(environment.getProperty("spring.jersey.type"))
                    ? environment.getProperty("spring.jersey.filter.order", int.class, 0) - 1
                    : Ordered.LOWEST_PRECEDENCE;
            boolean secured = context.containsBean("springSecurityFilterChain");
            return filter(Stage.AFTER_SECURITY, secured ? securityOrder(context) + 1 : last, context);
        }

        private static int securityOrder(ApplicationContext context) {
            int order = context.getEnvironment().getProperty("spring.security.filter.order", int.class, SECURITY_ORDER);
            return Math.min(order, Ordered.LOWEST_PRECEDENCE - 1);
        }

        private static FilterRegistrationBean<PathLimitFilter> filter(
                Stage stage, int order, ApplicationContext context) {
            FilterRegistrationBean<PathLimitFilter> filter = new FilterRegistrationBean<>(new PathLimitFilter(
                    stage,
                    SingletonSupplier.of(() -> context.getBean(PathLimits.class)),
                    SingletonSupplier.of(() -> context.getBean(ServletWeb.class))));
            filter.setOrder(order);
            filter.setDispatcherTypes(DispatcherType.REQUEST, DispatcherType.FORWARD, DispatcherType.ASYNC);
            return filter;
        }

        @Configuration(proxyBeanMethods = false)
        @ConditionalOnClass(name = SECURITY_FILTER)
        static class Logins {

            @Bean
            ServletLoginGuard limiterLoginGuard(ObjectProvider<SecurityFilterChain> chains, ServletWeb web) {
                return new ServletLoginGuard(chains, web);
            }
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    static class Reactive {

        @Bean
        PathLimitWebFilter limiterFilterBeforeSecurity(PathLimits limits, ReactiveWeb web) {
            return new PathLimitWebFilter(Stage.BEFORE_SECURITY, SECURITY_ORDER - 1, limits, web);
        }

        @Bean
        PathLimitWebFilter limiterFilterAfterSecurity(PathLimits limits, ReactiveWeb web, ListableBeanFactory beans) {
            boolean secured = Stream.of(beans.getBeanNamesForType(WebFilter.class))
                    .map(beans::getType)
                    .anyMatch(type -> type != null && type.getName().equals(SECURITY + "server.WebFilterChainProxy"));
            int order = secured ? SECURITY_ORDER + 1 : Ordered.LOWEST_PRECEDENCE;
            return new PathLimitWebFilter(Stage.AFTER_SECURITY, order, limits, web);
        }

        @Configuration(proxyBeanMethods = false)
        @ConditionalOnClass(name = SECURITY_FILTER)
        static class Logins {

            @Bean
            ReactiveLoginGuard limiterLoginGuard(ObjectProvider<WebFilterChainProxy> proxies, ReactiveWeb web) {
                return new ReactiveLoginGuard(proxies, web);
            }
        }
    }

    /** The fields that the login guard reads. */
    static class Hints implements RuntimeHintsRegistrar {

        @Override
        public void registerHints(RuntimeHints hints, @Nullable ClassLoader loader) {
            Stream.of(
                            "DefaultSecurityFilterChain",
                            "authentication.AbstractAuthenticationProcessingFilter",
                            "authentication.www.BasicAuthenticationFilter",
                            "server.WebFilterChainProxy",
                            "server.authentication.AuthenticationWebFilter")
                    .forEach(type -> hints.reflection()
                            .registerTypeIfPresent(loader, SECURITY + type, MemberCategory.DECLARED_FIELDS));
        }
    }
}
