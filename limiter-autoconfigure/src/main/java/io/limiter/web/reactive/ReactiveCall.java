package io.limiter.web.reactive;

import io.limiter.Decision;
import io.limiter.expression.ReactiveRequests;
import io.limiter.expression.Request;
import io.limiter.web.ClientIpHeader;
import io.limiter.web.HttpCall;
import io.limiter.web.HttpWeb;
import io.limiter.web.Origin;
import io.micrometer.observation.Observation;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.springframework.context.i18n.LocaleContextHolder;
import org.springframework.http.HttpEntity;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.observation.ServerRequestObservationContext;
import org.springframework.web.reactive.function.server.EntityResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** A WebFlux exchange, as a limited call sees it. */
final class ReactiveCall extends HttpCall implements ReactiveRequests {

    /** The exchange's attribute for the last exception that turned a call away. */
    static final String REFUSAL = ReactiveCall.class.getName() + ".refusal";

    private static final String SHOWN = ReactiveCall.class.getName() + ".shown";

    private final ReactiveWeb web;
    private final ServerWebExchange exchange;
    private final Arrival arrival;
    private final CompletableFuture<@Nullable Throwable> end;
    private final @Nullable String principalName;

    /** {@code end} completes when the exchange is over, with what cut it short, if anything did. */
    ReactiveCall(
            ReactiveWeb web,
            ServerWebExchange exchange,
            CompletableFuture<@Nullable Throwable> end,
            @Nullable String principalName) {
        super(web);
        this.web = web;
        this.exchange = exchange;
        this.arrival = Arrival.of(exchange, web.addresses().header());
        this.end = end;
        this.principalName = principalName;
    }

    @Override
    public Mono<Request> get(boolean withPrincipal) {
        if (!withPrincipal) {
            return Mono.just(this);
        }
        return exchange.getPrincipal()
                // A filter's call sees the exchange as it was before Spring Security wrapped it.
                .switchIfEmpty(HttpWeb.SECURITY_PRESENT ? ReactiveSecurity.principal() : Mono.empty())
                .filter(principal -> !principal.getClass().getSimpleName().equals("AnonymousAuthenticationToken"))
                .<Request>map(principal -> new ReactiveCall(web, exchange, end, principal.getName()))
                .defaultIfEmpty(this);
    }

    @Override
    protected Origin origin(ClientIpHeader header) {
        return arrival.origin();
    }

    @Override
    protected @Nullable Object attribute(String name) {
        return exchange.getAttribute(name);
    }

    @Override
    protected void setAttribute(String name, Object value) {
        exchange.getAttributes().put(name, value);
    }

    @Override
    protected @Nullable String responseHeader(String name) {
        List<String> values = Arrival.valuesOf(exchange.getResponse().getHeaders(), name);
        return values.isEmpty() ? null : String.join(", ", values);
    }

    @Override
    protected void setResponseHeader(String name, String value) {
        exchange.getResponse().getHeaders().set(name, value);
    }

    @Override
    protected Optional<? extends Observation.Context> observation() {
        return ServerRequestObservationContext.findCurrent(exchange.getAttributes());
    }

    @Override
    public Locale locale() {
        return LocaleContextHolder.getLocale(exchange.getLocaleContext());
    }

    @Override
    public @Nullable String principalName() {
        return principalName;
    }

    @Override
    public @Nullable Executor eventLoop() {
        return arrival.eventLoop();
    }

    @Override
    public @Nullable String header(String name) {
        return exchange.getRequest().getHeaders().getFirst(name);
    }

    @Override
    public void show(List<? extends Decision> decisions) {
        ServerHttpResponse response = exchange.getResponse();
        exchange.getAttributes()
                .compute(
                        SHOWN,
                        (_, before) -> response.isCommitted()
                                ? before
                                : web.headers().show(decisions, before, response.getHeaders()::set));
    }

    @Override
    public int status() {
        HttpStatusCode status = exchange.getResponse().getStatusCode();
        return (status == null ? HttpStatus.OK : status).value();
    }

    @Override
    public RuntimeException refusedWith(RuntimeException refusal) {
        exchange.getAttributes().put(REFUSAL, refusal);
        return super.refusedWith(refusal);
    }

    @Override
    public void onDisconnect(Runnable task) {
        end.thenAccept(failure -> {
            if (failure instanceof CancellationException) {
                task.run();
            }
        });
    }

    @Override
    public boolean follow(@Nullable Object result, BiConsumer<@Nullable Object, @Nullable Throwable> onEnd) {
        Object body = result;
        if (result instanceof HttpEntity<?> entity) {
            body = entity.getBody();
        } else if (result instanceof EntityResponse<?> response) {
            body = response.entity();
        }
        if (end.isDone() || !HttpWeb.isAsynchronous(body)) {
            return false;
        }
        end.thenAccept(failure -> onEnd.accept(result, failure));
        return true;
    }
}
