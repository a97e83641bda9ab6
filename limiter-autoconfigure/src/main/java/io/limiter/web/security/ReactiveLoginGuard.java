package io.limiter.web.security;

import io.limiter.expression.Request;
import io.limiter.web.LimitedRequest;
import io.limiter.web.PathLimits;
import io.limiter.web.PathLimits.Stage;
import io.limiter.web.reactive.PathLimitWebFilter;
import io.limiter.web.reactive.ReactiveWeb;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.http.HttpStatus;
import org.springframework.security.authentication.ReactiveAuthenticationManager;
import org.springframework.security.authentication.ReactiveAuthenticationManagerResolver;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.core.Authentication;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.security.web.server.WebFilterChainProxy;
import org.springframework.security.web.server.authentication.AuthenticationWebFilter;
import org.springframework.security.web.server.authentication.DelegatingServerAuthenticationConverter;
import org.springframework.security.web.server.authentication.ServerAuthenticationConverter;
import org.springframework.security.web.server.authentication.ServerFormLoginAuthenticationConverter;
import org.springframework.security.web.server.authentication.ServerHttpBasicAuthenticationConverter;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Guards form and Basic logins in WebFlux, as {@link ServletLoginGuard} does on the servlet stack. */
public final class ReactiveLoginGuard implements PathLimits.LoginGuard {

    private final ObjectProvider<WebFilterChainProxy> proxies;
    private final ReactiveWeb web;

    public ReactiveLoginGuard(ObjectProvider<WebFilterChainProxy> proxies, ReactiveWeb web) {
        this.proxies = proxies;
        this.web = web;
    }

    @Override
    @SuppressWarnings("unchecked") // The filter asks its resolver about exchanges.
    public boolean install(PathLimits limits) {
        boolean found = false;
        for (WebFilter filter : filters()) {
            if (filter instanceof AuthenticationWebFilter) {
                found |= !Fields.replace(
                                        filter,
                                        ReactiveAuthenticationManagerResolver.class,
                                        managers -> managers instanceof Guarded
                                                ? managers
                                                : new Guarded(managers, limits, web))
                                .isEmpty()
                        && mayReadPasswords(filter);
            }
        }
        return found;
    }

    // The same filter serves tokens and certificates. A converter of the application's own may read anything.
    private static boolean mayReadPasswords(WebFilter filter) {
        return Fields.read(filter, ServerAuthenticationConverter.class).stream()
                .anyMatch(converter -> converter instanceof ServerFormLoginAuthenticationConverter
                        || converter instanceof ServerHttpBasicAuthenticationConverter
                        || converter instanceof DelegatingServerAuthenticationConverter
                        || !converter.getClass().getName().startsWith("org.springframework.security."));
    }

    // The chain that an application gets by default is no bean, so the chains are read from the proxy.
    private List<WebFilter> filters() {
        List<WebFilter> filters = new ArrayList<>();
        for (WebFilterChainProxy proxy : proxies) {
            for (List<?> list : Fields.read(proxy, List.class)) {
                Flux.fromIterable(list)
                        .ofType(SecurityWebFilterChain.class)
                        .concatMap(SecurityWebFilterChain::getWebFilters)
                        .subscribe(filters::add);
            }
        }
        return filters;
    }

    private record Guarded(
            ReactiveAuthenticationManagerResolver<ServerWebExchange> managers, PathLimits limits, ReactiveWeb web)
            implements ReactiveAuthenticationManagerResolver<ServerWebExchange> {

        @Override
        public Mono<ReactiveAuthenticationManager> resolve(ServerWebExchange exchange) {
            return managers.resolve(exchange).map(passwords -> attempt -> authenticate(passwords, attempt, exchange));
        }

        private Mono<Authentication> authenticate(
                ReactiveAuthenticationManager passwords, Authentication attempt, ServerWebExchange exchange) {
            LimitedRequest login = attempt instanceof UsernamePasswordAuthenticationToken
                    ? limits.match(Stage.LOGIN, PathLimitWebFilter.lineOf(exchange.getRequest()), _ -> true)
                    : null;
            if (login == null) {
                return passwords.authenticate(attempt);
            }
            Request request = web.request(exchange);
            AtomicBoolean accepted = new AtomicBoolean();
            return PathLimitWebFilter.limit(
                    login.asLoginOf(attempt.getName()),
                    request,
                    _ -> passwords.authenticate(attempt).doOnNext(_ -> accepted.set(true)),
                    refusal -> Mono.error(request.refusedWith(refusal)),
                    (guess, failure) -> LimitedRequest.conclude(
                            guess, (accepted.get() ? HttpStatus.OK : HttpStatus.UNAUTHORIZED).value(), failure));
        }
    }
}
