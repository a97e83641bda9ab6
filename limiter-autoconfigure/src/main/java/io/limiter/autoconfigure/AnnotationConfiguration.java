package io.limiter.autoconfigure;

import io.limiter.aop.LimitedMethods;
import io.limiter.aop.OutboundAdvisor;
import io.limiter.aop.RateLimitAspect;
import io.limiter.engine.Enforcer;
import io.limiter.expression.WebStack;
import io.limiter.limits.LimitCatalog;
import io.limiter.limits.LimitRegistry;
import org.springframework.aop.Advisor;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;

/** The beans that enforce the annotation. */
@Configuration(proxyBeanMethods = false)
class AnnotationConfiguration {

    @Bean
    LimitedMethods limiterMethods(
            ConfigurableListableBeanFactory beans,
            Environment environment,
            LimiterAutoConfiguration.Configured configured,
            LimitCatalog catalog) {
        return new LimitedMethods(beans, environment, configured.properties().zone(), catalog);
    }

    @Bean
    RateLimitAspect limiterAspect(
            LimitedMethods methods,
            LimitRegistry limits,
            Enforcer enforcer,
            ObjectProvider<WebStack> web,
            ConfigurableApplicationContext application) {
        return new RateLimitAspect(methods, limits, enforcer, web.getIfAvailable(), application);
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static Advisor limiterAdvisor(ObjectProvider<RateLimitAspect> aspect) {
        return RateLimitAspect.advisorForTheRest(SingletonSupplier.of(aspect::getObject));
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static Advisor limiterRefusalAdvisor() {
        return RateLimitAspect.advisorForRefusals();
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static OutboundAdvisor limiterOutboundAdvisor() {
        return new OutboundAdvisor();
    }
}
