package io.limiter.web.reactive;

import io.limiter.engine.DefaultAcquisition;
import io.limiter.expression.Request;
import io.limiter.web.LimitedRequest;
import io.limiter.web.PathLimits;
import io.limiter.web.PathLimits.Stage;
import io.limiter.web.RequestLine;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.cors.reactive.CorsUtils;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/** Enforces the path limits of one stage in WebFlux. */
public final class PathLimitWebFilter implements WebFilter, Ordered {

    private static final int SMALL_BODY = 64 * 1024;

    private final Stage stage;
    private final int order;
    private final PathLimits limits;
    private final ReactiveWeb web;

    public PathLimitWebFilter(Stage stage, int order, PathLimits limits, ReactiveWeb web) {
        this.stage = stage;
        this.order = order;
        this.limits = limits;
        this.web = web;
    }

    /** What a request asks for. */
    public static RequestLine lineOf(ServerHttpRequest request) {
        return new RequestLine(
                request.getMethod().name(),
                request.getPath().value(),
                request.getPath().contextPath().value(),
                request.getURI().getRawQuery(),
                CorsUtils.isPreFlightRequest(request));
    }

    /**
     * Decides a request, and subscribes to the work if it is admitted. The permits are settled when the work ends,
     * however it does.
     *
     * @param conclusion notes the outcome. It gets the work's failure, if there is one.
     */
    public static <T> Mono<T> limit(
            LimitedRequest limited,
            Request request,
            Function<DefaultAcquisition, Mono<T>> work,
            Function<RuntimeException, Mono<T>> refuse,
            BiFunction<DefaultAcquisition, @Nullable Throwable, DefaultAcquisition> conclusion) {
        CompletableFuture<DefaultAcquisition> decision = limited.acquireAsync(request);
        BiFunction<DefaultAcquisition, @Nullable Throwable, Mono<Void>> end =
                (acquisition, failure) -> acquisition.awaitsOutcome()
                        ? Mono.fromFuture(
                                conclusion.apply(acquisition, failure).closeAsync(limited.executorFor(request)), true)
                        : Mono.empty();
        return Mono.usingWhen(
                Mono.fromFuture(decision).doOnCancel(() -> decision.thenAccept(DefaultAcquisition::abandonAsync)),
                acquisition -> {
                    RuntimeException refusal = limited.refusal(acquisition, request);
                    return refusal == null ? work.apply(acquisition) : refuse.apply(refusal);
                },
                acquisition -> end.apply(acquisition, null),
                end,
                acquisition -> end.apply(acquisition, new CancellationException()));
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        LimitedRequest limited = limits.uses(stage)
                ? limits.match(
                        stage,
                        lineOf(exchange.getRequest()),
                        attribute -> exchange.getAttributes().put(attribute, true) == null)
                : null;
        if (limited == null) {
            return chain.filter(exchange);
        }
        Mono<Request> served =
                stage == Stage.AFTER_SECURITY ? web.requestWithPrincipal(exchange) : Mono.just(web.request(exchange));
        return served.flatMap(request -> limit(
                limited,
                request,
                acquisition -> {
                    if (acquisition.awaitsOutcome()) {
                        endBeforeSmallBody(exchange.getResponse(), acquisition, limited.executorFor(request), request);
                    }
                    return chain.filter(exchange);
                },
                refusal -> web.refuse(exchange, refusal),
                (acquisition, failure) -> {
                    // A client that has its answer may hang up before the server has noticed that all is written.
                    boolean answered = failure instanceof CancellationException
                            && exchange.getResponse().isCommitted();
                    return LimitedRequest.conclude(acquisition, request.status(), answered ? null : failure);
                }));
    }

    // A client that is told the length need not wait for the filters to return, and its next request would overtake the
    // return of its permits. A body that a socket takes at once has as good as ended when it is about to be written.
    private static void endBeforeSmallBody(
            ServerHttpResponse response, DefaultAcquisition acquisition, Executor executor, Request request) {
        response.beforeCommit(() -> Mono.defer(() -> {
            long length = response.getHeaders().getContentLength();
            return length < 0 || length > SMALL_BODY
                    ? Mono.empty()
                    : Mono.fromFuture(
                            LimitedRequest.conclude(acquisition, request.status(), null)
                                    .closeAsync(executor),
                            true);
        }));
    }

    @Override
    public int getOrder() {
        return order;
    }
}
