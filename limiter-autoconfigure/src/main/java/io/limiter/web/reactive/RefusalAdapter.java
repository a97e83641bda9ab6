package io.limiter.web.reactive;

import io.limiter.expression.ReactiveRequests;
import io.limiter.web.OwnHandlers;
import io.limiter.web.Problem;
import java.lang.reflect.Method;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.BiPredicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.core.Ordered;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.reactive.BindingContext;
import org.springframework.web.reactive.DispatchExceptionHandler;
import org.springframework.web.reactive.HandlerAdapter;
import org.springframework.web.reactive.HandlerResult;
import org.springframework.web.reactive.result.method.InvocableHandlerMethod;
import org.springframework.web.reactive.result.method.annotation.RequestMappingHandlerAdapter;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebExceptionHandler;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/**
 * Stands in front of WebFlux's adapter for controllers. It answers refusals ahead of any catch-all handler, and moves a
 * limited handler that returns no {@code Mono} or {@code Flux} off the event loop.
 */
public final class RefusalAdapter implements HandlerAdapter, DispatchExceptionHandler, WebExceptionHandler, Ordered {

    /** Ahead of Boot's error page, which is at -1. */
    private static final int ORDER = -2;

    private final ReactiveWeb web;
    private final OwnHandlers ownHandlers;
    private final BiPredicate<Method, Class<?>> decidedWhenCalled;
    private final Supplier<RequestMappingHandlerAdapter> controllers;

    /** {@code decidedWhenCalled} tells the handlers that are limited, and return no reactive type. */
    public RefusalAdapter(
            ReactiveWeb web, ApplicationContext context, BiPredicate<Method, Class<?>> decidedWhenCalled) {
        this.decidedWhenCalled = decidedWhenCalled;
        this.web = web;
        this.ownHandlers = new OwnHandlers(context);
        this.controllers = SingletonSupplier.of(
                () -> context.getBean("requestMappingHandlerAdapter", RequestMappingHandlerAdapter.class));
    }

    @Override
    public boolean supports(Object handler) {
        return handler instanceof HandlerMethod;
    }

    @Override
    public Mono<HandlerResult> handle(ServerWebExchange exchange, Object handler) {
        HandlerMethod method = (HandlerMethod) handler;
        Mono<HandlerResult> result = decidedWhenCalled.test(method.getMethod(), method.getBeanType())
                ? onWorker(exchange, method)
                : controllers.get().handle(exchange, method);
        return result.flatMap(given -> {
            // A refusal that was thrown, not emitted, has been to the exception handlers already.
            boolean handled = given.getHandler() instanceof HandlerMethod by
                    && !by.getMethod().equals(method.getMethod());
            Throwable thrown = handled ? exchange.getAttribute(ReactiveCall.REFUSAL) : null;
            if (thrown != null) {
                return answer(exchange, method, thrown, () -> Mono.just(given));
            }
            DispatchExceptionHandler usual = given.getExceptionHandler();
            return Mono.just(given.setExceptionHandler((failed, failure) -> answer(
                    failed,
                    method,
                    failure,
                    () -> usual == null ? Mono.error(failure) : usual.handleError(failed, failure))));
        });
    }

    /** The dispatcher asks its adapters in order about failures outside a controller, such as a functional route's. */
    @Override
    public Mono<HandlerResult> handleError(ServerWebExchange exchange, Throwable failure) {
        return answer(exchange, null, failure, () -> Mono.error(failure));
    }

    /** Answers the refusals that reach no dispatcher, such as a filter's. */
    @Override
    public Mono<Void> handle(ServerWebExchange exchange, Throwable failure) {
        Problem problem = Problem.of(failure);
        return problem == null || exchange.getResponse().isCommitted()
                ? Mono.error(failure)
                : web.write(exchange, problem);
    }

    @Override
    public int getOrder() {
        return ORDER;
    }

    private Mono<HandlerResult> onWorker(ServerWebExchange exchange, HandlerMethod method) {
        return Mono.deferContextual(
                        context -> context.get(ReactiveRequests.class).get(true))
                .flatMap(request -> {
                    Scheduler workers = web.workersFor(request);
                    Mono<HandlerResult> result = Mono.defer(
                                    () -> controllers.get().handle(new WorkerExchange(exchange, workers), method))
                            .subscribeOn(workers);
                    Executor loop = request.eventLoop();
                    return loop == null ? result : result.publishOn(Schedulers.fromExecutor(loop));
                });
    }

    private Mono<HandlerResult> answer(
            ServerWebExchange exchange,
            @Nullable HandlerMethod method,
            Throwable failure,
            Supplier<Mono<HandlerResult>> asUsual) {
        Problem problem = Problem.of(failure);
        if (problem == null || exchange.getResponse().isCommitted()) {
            return asUsual.get();
        }
        Optional<OwnHandlers.Found> own = ownHandlers.find(method, problem);
        if (own.isEmpty()) {
            return web.write(exchange, problem).then(Mono.empty());
        }
        HandlerMethod hidden = own.get().hidden();
        return hidden == null
                ? asUsual.get()
                : new InvocableHandlerMethod(hidden)
                        .invoke(
                                exchange,
                                new BindingContext(),
                                problem.exception(),
                                exchange,
                                exchange.getRequest(),
                                exchange.getResponse(),
                                method != null ? method : hidden);
    }
}
