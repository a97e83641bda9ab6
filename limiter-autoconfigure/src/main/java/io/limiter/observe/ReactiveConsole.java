package io.limiter.observe;

import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.web.annotation.EndpointWebExtension;
import org.springframework.security.web.server.csrf.CsrfToken;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Serves the console at the endpoint's address in a WebFlux application. */
@EndpointWebExtension(endpoint = RateLimitsEndpoint.class)
public final class ReactiveConsole {

    /** By name, since Spring Security may be absent. */
    private static final String CSRF_TOKEN = "org.springframework.security.web.server.csrf.CsrfToken";

    private final ConsolePage page;

    public ReactiveConsole(ConsolePage page) {
        this.page = page;
    }

    /** Spring Security puts the exchange into the context, and the token into the exchange. */
    @ReadOperation(produces = ConsolePage.HTML)
    public Mono<String> console() {
        return Mono.deferContextual(context -> context.<ServerWebExchange>getOrEmpty(ServerWebExchange.class)
                        .filter(_ -> page.isWritable())
                        .map(exchange -> exchange.<Mono<Object>>getAttribute(CSRF_TOKEN))
                        .orElseGet(Mono::empty))
                .map(found -> found instanceof CsrfToken token
                        ? page.render(token.getHeaderName(), token.getToken())
                        : page.render())
                .switchIfEmpty(Mono.fromSupplier(page::render));
    }
}
