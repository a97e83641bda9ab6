package io.limiter.autoconfigure;

import io.limiter.ClientIpResolver;
import io.limiter.aop.LimitedMethods;
import io.limiter.web.ClientAddresses;
import io.limiter.web.CountHeaders;
import io.limiter.web.DefaultClientIpResolver;
import io.limiter.web.reactive.Arrival;
import io.limiter.web.reactive.ArrivalFilter;
import io.limiter.web.reactive.ReactiveWeb;
import io.limiter.web.reactive.RefusalAdapter;
import io.limiter.web.servlet.RefusalResolver;
import io.limiter.web.servlet.ServletOrigins;
import io.limiter.web.servlet.ServletWeb;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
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
    static class Tomcat {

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
    @ConditionalOnClass(name = "org.springframework.web.servlet.DispatcherServlet")
    @Conditional(OnLimiterEnabled.class)
    static class Servlet {

        @Bean
        ServletWeb limiterWeb(LimiterAutoConfiguration.Configured configured, ClientAddresses addresses) {
            return new ServletWeb(addresses, headers(configured));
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
        ReactiveWeb limiterWeb(LimiterAutoConfiguration.Configured configured, ClientAddresses addresses) {
            return new ReactiveWeb(addresses, headers(configured));
        }

        @Bean
        ArrivalFilter limiterArrivalFilter(ReactiveWeb web) {
            return new ArrivalFilter(web);
        }

        @Bean
        RefusalAdapter limiterRefusalAdapter(ReactiveWeb web, ApplicationContext context) {
            return new RefusalAdapter(web, context, LimitedMethods::isDecidedWhenCalled);
        }
    }
}
