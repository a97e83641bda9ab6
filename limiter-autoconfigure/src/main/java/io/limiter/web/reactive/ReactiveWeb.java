package io.limiter.web.reactive;

import io.limiter.expression.ReactiveRequests;
import io.limiter.expression.Request;
import io.limiter.web.ClientAddresses;
import io.limiter.web.CountHeaders;
import io.limiter.web.HttpWeb;
import io.limiter.web.Problem;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.AbstractServerHttpRequest;
import org.springframework.http.server.reactive.HttpHandler;
import org.springframework.http.server.reactive.HttpHandlerDecoratorFactory;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.reactive.function.server.ServerResponse;
import org.springframework.web.reactive.result.view.FragmentsRendering;
import org.springframework.web.reactive.result.view.Rendering;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** Carries the request to limited methods: in the Reactor context, or on the thread of a handler that has one. */
public final class ReactiveWeb extends HttpWeb implements HttpHandlerDecoratorFactory, WebFilter, Ordered {

    private static final ThreadLocal<@Nullable Request> ON_THREAD = new ThreadLocal<>();

    /** The request as it came off the socket, before Spring's forwarded-header support believed the client. */
    record Arrival(
            ServerHttpRequest request,
            Object nativeRequest,
            List<String> forwardedFor,
            @Nullable Executor eventLoop) {

        static Arrival of(ServerHttpRequest request) {
            // A mock request has no native one.
            Object own = request instanceof AbstractServerHttpRequest served
                            && !request.getClass().getName().startsWith("org.springframework.mock.")
                    ? served.getNativeRequest()
                    : request;
            return new Arrival(
                    request,
                    own,
                    forwardedFor(request.getHeaders()),
                    own.getClass().getName().startsWith("reactor.netty.") ? NettyLoops.of(own) : null);
        }

        // The methods that return all of a header's values changed their signatures in Spring 7.
        private static List<String> forwardedFor(HttpHeaders headers) {
            if (headers.getFirst(ClientAddresses.FORWARDED_FOR) == null) {
                return List.of();
            }
            return headers.headerSet().stream()
                    .filter(header -> header.getKey().equalsIgnoreCase(ClientAddresses.FORWARDED_FOR))
                    .findFirst()
                    .map(header -> List.copyOf(header.getValue()))
                    .orElse(List.of());
        }
    }

    public ReactiveWeb(ClientAddresses addresses, CountHeaders headers) {
        super(addresses, headers);
    }

    @Override
    public HttpHandler apply(HttpHandler handler) {
        return (request, response) -> {
            Arrival arrival = Arrival.of(request);
            Mono<Void> served =
                    handler.handle(request, response).contextWrite(context -> context.put(Arrival.class, arrival));
            // Reactor Netty can stop reading a kept-alive connection when a request that had to queue is answered at
            // once, as a remembered refusal is (reactor-netty#4361). Starting in the loop's next task avoids that.
            Executor loop = arrival.eventLoop();
            return loop == null ? served : served.subscribeOn(Schedulers.fromExecutor(loop));
        };
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        CompletableFuture<@Nullable Throwable> end = new CompletableFuture<>();
        return chain.filter(exchange)
                .doOnError(failure -> end.complete(streamFailure(failure)))
                .doFinally(signal -> end.complete(
                        signal == SignalType.CANCEL && !isDelivered(exchange.getResponse())
                                ? new CancellationException()
                                : null))
                .contextWrite(context -> {
                    Arrival arrival = context.<Arrival>getOrEmpty(Arrival.class)
                            .orElseGet(() -> Arrival.of(exchange.getRequest()));
                    return context.put(ReactiveRequests.class, new ReactiveCall(this, exchange, arrival, end, null));
                });
    }

    /** Last, so that the exchange has the principal that security filters gave it. */
    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE;
    }

    @Override
    public @Nullable Request current() {
        return ON_THREAD.get();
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

    /** Threads that may block, and on which {@link #current} is this request. */
    Scheduler workersFor(Request request) {
        return Schedulers.fromExecutor(task -> Schedulers.boundedElastic().schedule(() -> {
            ON_THREAD.set(request);
            try {
                task.run();
            } finally {
                ON_THREAD.remove();
            }
        }));
    }

    Mono<Void> write(ServerWebExchange exchange, Problem problem) {
        ServerHttpResponse response = exchange.getResponse();
        response.setStatusCode(HttpStatusCode.valueOf(problem.status()));
        byte[] body = problem.write(
                new ReactiveCall(this, exchange, Arrival.of(exchange.getRequest()), new CompletableFuture<>(), null),
                response.getHeaders()::set);
        response.getHeaders().setContentLength(body.length);
        return response.writeWith(Mono.just(response.bufferFactory().wrap(body)));
    }

    // A client that knows the body's length may hang up before the server has noticed that all is written.
    private static boolean isDelivered(ServerHttpResponse response) {
        return response.isCommitted() && response.getHeaders().getContentLength() >= 0;
    }
}
