package io.limiter.web.reactive;

import static java.util.Objects.requireNonNull;

import io.limiter.expression.ReactiveRequests;
import io.limiter.expression.Request;
import io.limiter.web.ClientAddresses;
import io.limiter.web.CountHeaders;
import io.limiter.web.HttpWeb;
import io.limiter.web.Problem;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.core.Ordered;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.reactive.function.server.ServerResponse;
import org.springframework.web.reactive.result.view.FragmentsRendering;
import org.springframework.web.reactive.result.view.Rendering;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;

/** Carries the request to limited methods: in the Reactor context, or on the thread of a handler that has one. */
public final class ReactiveWeb extends HttpWeb implements WebFilter, Ordered {

    private static final String END = ReactiveWeb.class.getName() + ".end";

    private final ReactiveRefusals refusals;

    public ReactiveWeb(ClientAddresses addresses, CountHeaders headers, ApplicationContext context) {
        super(addresses, headers, context);
        this.refusals = new ReactiveRefusals(this, context);
    }

    /** The request without its principal, for a filter. */
    public Request request(ServerWebExchange exchange) {
        return callOf(exchange);
    }

    /** The request with the principal that earlier filters gave it. Finding that may read a session. */
    public Mono<Request> requestWithPrincipal(ServerWebExchange exchange) {
        return callOf(exchange).get(true);
    }

    /** Answers a request that a filter turns away with one of the limiter's exceptions. */
    public Mono<Void> refuse(ServerWebExchange exchange, RuntimeException refusal) {
        return refusals.answer(exchange, requireNonNull(Problem.of(refusal)));
    }

    /** As {@link #filter}, for the first filter, which also sees how the exchange ends. */
    Mono<Void> follow(ServerWebExchange exchange, WebFilterChain chain) {
        CompletableFuture<@Nullable Throwable> end = new CompletableFuture<>();
        exchange.getAttributes().put(END, end);
        return filter(exchange, chain)
                .doOnError(failure -> end.complete(streamFailure(failure)))
                .doFinally(signal -> end.complete(
                        signal == SignalType.CANCEL && !isDelivered(exchange.getResponse())
                                ? new CancellationException()
                                : null));
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        return chain.filter(exchange).contextWrite(context -> context.put(ReactiveRequests.class, callOf(exchange)));
    }

    /** Last, so that the exchange has the principal that security filters gave it. */
    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE;
    }

    @Override
    public int statusOf(@Nullable Object result) {
        HttpStatusCode status = null;
        if (result instanceof ServerResponse response) {
            status = response.statusCode();
        } else if (result instanceof Rendering view) {
            status = view.status();
        } else if (result instanceof FragmentsRendering fragments) {
            status = fragments.status();
        }
        return status != null ? status.value() : super.statusOf(result);
    }

    ReactiveRefusals refusals() {
        return refusals;
    }

    ReactiveCall callOf(ServerWebExchange exchange) {
        CompletableFuture<@Nullable Throwable> end = exchange.getAttribute(END);
        return new ReactiveCall(this, exchange, end != null ? end : CompletableFuture.completedFuture(null), null);
    }

    // A client that knows the body's length may hang up before the server has noticed that all is written.
    private static boolean isDelivered(ServerHttpResponse response) {
        return response.isCommitted() && response.getHeaders().getContentLength() >= 0;
    }
}
