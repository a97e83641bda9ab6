package io.limiter.web.reactive;

import java.security.Principal;
import org.springframework.context.ApplicationContext;
import org.springframework.security.core.context.ReactiveSecurityContextHolder;
import org.springframework.security.core.context.SecurityContext;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** What the WebFlux side reads of Spring Security. Use it only if that is on the classpath. */
final class ReactiveSecurity {

    private ReactiveSecurity() {}

    /** Who is logged in, by the subscriber's context. */
    static Mono<Principal> principal() {
        return ReactiveSecurityContextHolder.getContext().mapNotNull(SecurityContext::getAuthentication);
    }

    /** The security filters that this exchange would pass. */
    static Flux<WebFilter> filtersOf(ServerWebExchange exchange, ApplicationContext context) {
        return Flux.fromStream(context.getBeanProvider(SecurityWebFilterChain.class)::orderedStream)
                .filterWhen(chain -> chain.matches(exchange))
                .next()
                .flatMapMany(SecurityWebFilterChain::getWebFilters);
    }
}
