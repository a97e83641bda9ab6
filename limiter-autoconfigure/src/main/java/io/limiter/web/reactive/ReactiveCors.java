package io.limiter.web.reactive;

import io.limiter.web.HttpWeb;
import java.util.List;
import java.util.function.Supplier;
import org.springframework.context.ApplicationContext;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.web.cors.reactive.CorsWebFilter;
import org.springframework.web.reactive.HandlerMapping;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Gives a request that was refused before the application's CORS handling the headers that it would have got there. */
final class ReactiveCors {

    private final ApplicationContext context;
    private final Supplier<List<CorsWebFilter>> filters;
    private final Supplier<List<HandlerMapping>> mappings;

    ReactiveCors(ApplicationContext context) {
        this.context = context;
        this.filters = ReactiveRefusals.all(context, CorsWebFilter.class);
        this.mappings = ReactiveRefusals.all(context, HandlerMapping.class);
    }

    /** This may leave any status on the response. */
    Mono<Void> allow(ServerWebExchange exchange) {
        if (exchange.getRequest().getHeaders().getFirst(HttpHeaders.ORIGIN) == null || isDecided(exchange)) {
            return Mono.empty();
        }
        Flux<WebFilter> secured =
                HttpWeb.SECURITY_PRESENT ? ReactiveSecurity.filtersOf(exchange, context) : Flux.empty();
        // A handler mapping applies its CORS settings as it finds the handler.
        Mono<Object> byMapping = Flux.fromIterable(mappings.get())
                .concatMap(mapping -> isDecided(exchange)
                        ? Mono.empty()
                        : mapping.getHandler(exchange).onErrorComplete())
                .next();
        return secured.ofType(CorsWebFilter.class)
                .concatWith(Flux.fromIterable(filters.get()))
                .concatMap(filter -> isDecided(exchange) ? Mono.empty() : filter.filter(exchange, _ -> Mono.empty()))
                .then(byMapping)
                .then()
                .onErrorComplete();
    }

    private static boolean isDecided(ServerWebExchange exchange) {
        return exchange.getResponse().getHeaders().getFirst(HttpHeaders.ACCESS_CONTROL_ALLOW_ORIGIN) != null
                || HttpStatus.FORBIDDEN.equals(exchange.getResponse().getStatusCode());
    }
}
