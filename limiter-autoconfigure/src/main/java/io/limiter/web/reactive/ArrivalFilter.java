package io.limiter.web.reactive;

import io.limiter.web.Problem;
import java.util.concurrent.Executor;
import org.springframework.core.PriorityOrdered;
import org.springframework.http.server.reactive.HttpHandler;
import org.springframework.http.server.reactive.HttpHandlerDecoratorFactory;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Takes each request's {@link Arrival}, gives it to all filters and handlers, and answers a filter's refusal. */
public record ArrivalFilter(ReactiveWeb web) implements HttpHandlerDecoratorFactory, WebFilter, PriorityOrdered {

    @Override
    public HttpHandler apply(HttpHandler handler) {
        return (request, response) -> {
            Arrival arrival = Arrival.of(request, web.addresses().header());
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
        return Mono.deferContextual(context -> {
            context.getOrEmpty(Arrival.class)
                    .ifPresent(arrival -> exchange.getAttributes().put(Arrival.ATTRIBUTE, arrival));
            return web.follow(exchange, chain).onErrorResume(failure -> {
                Problem problem = Problem.of(failure);
                return problem == null || exchange.getResponse().isCommitted()
                        ? Mono.error(failure)
                        : web.refusals().answer(exchange, problem);
            });
        });
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }
}
