package io.limiter.autoconfigure;

import io.limiter.ClientIpResolver;
import io.limiter.aop.LimitedMethods;
import io.limiter.expression.WebStack;
import io.limiter.limits.LimitRegistry;
import io.limiter.web.ClientAddresses;
import io.limiter.web.CountHeaders;
import io.limiter.web.DefaultClientIpResolver;
import io.limiter.web.GraphQlRefusals;
import io.limiter.web.GraphQlRequests;
import io.limiter.web.HttpWeb;
import io.limiter.web.Messages;
import io.limiter.web.OpenApiRefusals;
import io.limiter.web.PathLimits;
import io.limiter.web.reactive.Arrival;
import io.limiter.web.reactive.ArrivalFilter;
import io.limiter.web.reactive.BlockingExecution;
import io.limiter.web.reactive.ReactiveWeb;
import io.limiter.web.reactive.RefusalAdapter;
import io.limiter.web.servlet.DispatchFilter;
import io.limiter.web.servlet.JerseyRefusals;
import io.limiter.web.servlet.RefusalFilter;
import io.limiter.web.servlet.RefusalResolver;
import io.limiter.web.servlet.ServletOrigins;
import io.limiter.web.servlet.ServletWeb;
import jakarta.servlet.DispatcherType;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.core.PriorityOrdered;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;

/** The beans of each web stack. */
@Configuration(proxyBeanMethods = false)
class WebConfiguration {

    private static CountHeaders headers(LimiterAutoConfiguration.Configured configured) {
        return CountHeaders.valueOf(configured.properties().http().headers().name());
    }

    /** Present also when the limiter is off, as the application's code may need the resolver. */
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication
    static class Addresses {

        @Bean
        ClientAddresses limiterClientAddresses(LimiterAutoConfiguration.Configured configured) {
            LimiterProperties properties = configured.properties();
            return new ClientAddresses(
                    properties.trustedProxies(),
                    properties.clientIpHeader(),
                    properties.ipv6Prefix(),
                    properties.exempt());
        }

        @Bean
        @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
        ClientIpResolver limiterServletClientIpResolver(ClientAddresses addresses) {
            return new DefaultClientIpResolver(addresses, ServletOrigins::originOf);
        }

        @Bean
        @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
        ClientIpResolver limiterReactiveClientIpResolver(ClientAddresses addresses) {
            return new DefaultClientIpResolver(addresses, Arrival::originOf);
        }

        @Bean
        @ConditionalOnClass(name = "org.apache.catalina.valves.ValveBase")
        static UndeclaredForwarding limiterUndeclaredForwarding(
                Environment environment, ObjectProvider<ClientAddresses> addresses) {
            return new UndeclaredForwarding(environment, SingletonSupplier.of(addresses::getObject));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @Conditional(OnLimiterEnabled.class)
    static class Servlet {

        @Bean
        ServletWeb limiterWeb(
                LimiterAutoConfiguration.Configured configured, ClientAddresses addresses, ApplicationContext context) {
            return new ServletWeb(addresses, headers(configured), context);
        }

        @Bean
        FilterRegistrationBean<DispatchFilter> limiterDispatchFilter(ServletWeb web) {
            class First extends FilterRegistrationBean<DispatchFilter> implements PriorityOrdered {}
            First registration = new First();
            registration.setFilter(new DispatchFilter(web));
            registration.setDispatcherTypes(DispatcherType.REQUEST, DispatcherType.ASYNC, DispatcherType.ERROR);
            registration.setOrder(Ordered.HIGHEST_PRECEDENCE);
            return registration;
        }

        /** Just inside Boot's observation filter, which would take a refusal that passes through it for a 500. */
        @Bean
        FilterRegistrationBean<RefusalFilter> limiterRefusalFilter(ServletWeb web) {
            FilterRegistrationBean<RefusalFilter> registration = new FilterRegistrationBean<>(new RefusalFilter(web));
            registration.setDispatcherTypes(DispatcherType.REQUEST, DispatcherType.ASYNC);
            registration.setOrder(Ordered.HIGHEST_PRECEDENCE + 2);
            return registration;
        }

        @Configuration(proxyBeanMethods = false)
        @ConditionalOnClass(name = "org.springframework.web.servlet.DispatcherServlet")
        static class Mvc {

            @Bean
            RefusalResolver limiterRefusalResolver(ServletWeb web) {
                return new RefusalResolver(web);
            }
        }

        @Bean
        @ConditionalOnClass(name = "org.glassfish.jersey.server.ResourceConfig")
        static BeanPostProcessor limiterJerseyRefusals(ObjectProvider<ServletWeb> web) {
            return JerseyRefusals.registrar(SingletonSupplier.of(web::getObject));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    @ConditionalOnClass(name = "org.springframework.web.reactive.DispatcherHandler")
    @Conditional(OnLimiterEnabled.class)
    static class Reactive {

        @Bean
        ReactiveWeb limiterWeb(
                LimiterAutoConfiguration.Configured configured, ClientAddresses addresses, ApplicationContext context) {
            return new ReactiveWeb(addresses, headers(configured), context);
        }

        @Bean
        ArrivalFilter limiterArrivalFilter(ReactiveWeb web) {
            return new ArrivalFilter(web);
        }

        @Bean
        static BlockingExecution limiterBlockingExecution() {
            return new BlockingExecution();
        }

        @Bean
        RefusalAdapter limiterRefusalAdapter(ReactiveWeb web, BlockingExecution blocking) {
            return new RefusalAdapter(web, blocking, LimitedMethods::isDecidedWhenCalled);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(
            name = {
                "org.springframework.graphql.execution.DataFetcherExceptionResolver",
                "org.springframework.web.ErrorResponse"
            })
    @Conditional(OnLimiterEnabled.class)
    static class GraphQl {

        @Bean
        GraphQlRefusals limiterGraphQlRefusals(ApplicationContext context) {
            return new GraphQlRefusals(new Messages(context));
        }

        @Bean
        @ConditionalOnWebApplication
        GraphQlRequests limiterGraphQlRequests(ObjectProvider<WebStack> web) {
            return new GraphQlRequests(web.getIfAvailable());
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication
    @ConditionalOnClass(name = "org.springdoc.core.customizers.GlobalOperationCustomizer")
    @Conditional(OnLimiterEnabled.class)
    static class OpenApi {

        @Bean
        OpenApiRefusals limiterOpenApiRefusals(
                HttpWeb web, LimitRegistry limits, LimitedMethods methods, PathLimits paths) {
            return new OpenApiRefusals(web, limits, methods::limitsOf, paths::limitsOf);
        }
    }
}
