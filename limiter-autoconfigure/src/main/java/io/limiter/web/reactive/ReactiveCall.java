package io.limiter.web.reactive;

import io.limiter.Decision;
import io.limiter.expression.ReactiveRequests;
import io.limiter.expression.Request;
import io.limiter.web.HttpWeb;
import io.limiter.web.Origin;
import io.limiter.web.SocketPeers;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpEntity;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.reactive.function.server.EntityResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * A WebFlux exchange, as a limited call sees it.
 *
 * @param end completes when the exchange is over, with what cut it short, if anything did
 */
record ReactiveCall(
        ReactiveWeb web,
        ServerWebExchange exchange,
        ReactiveWeb.Arrival arrival,
        CompletableFuture<@Nullable Throwable> end,
        @Nullable String principalName)
        implements Request, ReactiveRequests {

    /** The exchange's attribute for the last exception that turned a call away. */
    static final String REFUSAL = ReactiveCall.class.getName() + ".refusal";

    private static final String SHOWN = ReactiveCall.class.getName() + ".shown";

    @Override
    public Mono<Request> get(boolean withPrincipal) {
        if (!withPrincipal) {
            return Mono.just(this);
        }
        return exchange.getPrincipal()
                .filter(principal -> !principal.getClass().getSimpleName().equals("AnonymousAuthenticationToken"))
                .<Request>map(principal -> new ReactiveCall(web, exchange, arrival, end, principal.getName()))
                .defaultIfEmpty(this);
    }

    @Override
    public String clientIp() {
        Origin noted = Origin.noted(arrival.nativeRequest());
        if (noted != null) {
            return web.addresses().resolve(noted.peer(), noted.forwardedFor());
        }
        String peer = SocketPeers.of(
                arrival.nativeRequest(),
                () -> SocketPeers.text(arrival.request().getRemoteAddress()));
        return web.addresses().resolve(peer, arrival.forwardedFor());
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
                        (name, before) -> response.isCommitted()
                                ? before
                                : web.headers().show(decisions, before, response.getHeaders()::set));
    }

    @Override
    public int status() {
        HttpStatusCode status = exchange.getResponse().getStatusCode();
        return (status == null ? HttpStatus.OK : status).value();
    }

    @Override
    public void refusedWith(RuntimeException refusal) {
        exchange.getAttributes().put(REFUSAL, refusal);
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
