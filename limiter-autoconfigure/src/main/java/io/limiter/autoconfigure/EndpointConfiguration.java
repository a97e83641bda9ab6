package io.limiter.autoconfigure;

import io.limiter.ClientIpResolver;
import io.limiter.RateLimiter;
import io.limiter.engine.Enforcer;
import io.limiter.limits.LimitCatalog;
import io.limiter.limits.LimitRegistry;
import io.limiter.observe.ConsolePage;
import io.limiter.observe.LimitListing;
import io.limiter.observe.LimiterHealth;
import io.limiter.observe.RateLimitsEndpoint;
import io.limiter.observe.ReactiveConsole;
import io.limiter.observe.RecentTraffic;
import io.limiter.observe.ServletConsole;
import java.util.Map;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.EndpointAccessResolver;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The {@code ratelimits} endpoint and its console, where the application exposes it. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(
        name = "org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint")
class EndpointConfiguration {

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnAvailableEndpoint(endpoint = RateLimitsEndpoint.class)
    static class Exposed {

        private final RecentTraffic traffic = new RecentTraffic();

        @Bean
        RateLimitsEndpoint limiterEndpoint(
                LimitRegistry limits,
                LimitListing listing,
                RateLimiter limiter,
                OverridesConfiguration.Overrides overrides,
                ObserveConfiguration.Refusals refusals,
                ObjectProvider<ClientIpResolver> addresses) {
            return new RateLimitsEndpoint(
                    limits, listing, limiter, overrides.service(), refusals.keys(), addresses.getIfUnique());
        }

        @Bean
        LimitListing limiterListing(
                LimiterAutoConfiguration.Configured configured,
                LimitRegistry limits,
                Enforcer enforcer,
                LimitCatalog catalog,
                Backend backend,
                LimiterHealth health) {
            String store = !configured.properties().enabled()
                    ? "none"
                    : backend.redis().isPresent() ? "redis" : "memory";
            return new LimitListing(
                    limits,
                    enforcer,
                    catalog,
                    traffic,
                    () -> Map.of(
                            "type",
                            store,
                            "counting",
                            configured.properties().enabled()
                                    && backend.redis().stream()
                                            .allMatch(redis -> redis.faults().isEmpty()),
                            "faults",
                            health.faults().get()));
        }

        @Bean
        PeriodicTask limiterTrafficSampling(
                LimiterAutoConfiguration.Configured configured, LimiterAutoConfiguration.Listeners listeners) {
            listeners.all().add(traffic);
            return new PeriodicTask(
                    "traffic",
                    RecentTraffic.SAMPLE_INTERVAL,
                    configured.properties().enabled() ? traffic::sample : null);
        }

        @Bean
        @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
        ServletConsole limiterServletConsole(ObjectProvider<EndpointAccessResolver> access) {
            return new ServletConsole(page(access));
        }

        @Bean
        @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
        ReactiveConsole limiterReactiveConsole(ObjectProvider<EndpointAccessResolver> access) {
            return new ReactiveConsole(page(access));
        }

        private static ConsolePage page(ObjectProvider<EndpointAccessResolver> access) {
            EndpointId id = EndpointId.of(RateLimitsEndpoint.ID);
            return new ConsolePage(access.stream()
                    .anyMatch(resolver -> resolver.accessFor(id, Access.READ_ONLY) == Access.UNRESTRICTED));
        }
    }
}
