package io.limiter.web.reactive;

import static java.util.Objects.requireNonNull;

import io.limiter.web.CarriedRequest;
import io.limiter.web.OwnHandlers;
import io.limiter.web.Problem;
import java.lang.reflect.Method;
import java.util.concurrent.Executor;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.reactive.DispatchExceptionHandler;
import org.springframework.web.reactive.HandlerAdapter;
import org.springframework.web.reactive.HandlerResult;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/**
 * Stands in front of WebFlux's adapter for controllers. It answers refusals ahead of any catch-all handler, and moves a
 * limited handler that returns no {@code Mono} or {@code Flux} off the event loop.
 *
 * @param decidedWhenCalled tells the handlers that are limited, and return no reactive type
 */
public record RefusalAdapter(
        ReactiveWeb web, BlockingExecution blocking, BiPredicate<Method, Class<?>> decidedWhenCalled)
        implements HandlerAdapter, DispatchExceptionHandler, Ordered {

    @Override
    public boolean supports(Object handler) {
        return handler instanceof HandlerMethod;
    }

    @Override
    public Mono<HandlerResult> handle(ServerWebExchange exchange, Object handler) {
        HandlerMethod method = (HandlerMethod) handler;
        return invoke(exchange, method).flatMap(given -> {
            // A refusal that was thrown, not emitted, has been to the exception handlers already.
            if (given.getHandler() instanceof HandlerMethod by
                    && !by.getMethod().equals(method.getMethod())
                    && exchange.getAttribute(ReactiveCall.REFUSAL) instanceof Throwable thrown) {
                return correct(exchange, method, requireNonNull(Problem.of(thrown)), by, given);
            }
            DispatchExceptionHandler usual = given.getExceptionHandler();
            return Mono.just(given.setExceptionHandler((failed, failure) -> {
                Problem problem = problemOf(failed, method, failure);
                if (problem != null) {
                    return web.refusals().answer(failed, method, problem, usual).then(Mono.empty());
                }
                return usual == null ? Mono.error(failure) : usual.handleError(failed, failure);
            }));
        });
    }

    /** The dispatcher asks its adapters in order about failures outside a controller, such as a functional route's. */
    @Override
    public Mono<HandlerResult> handleError(ServerWebExchange exchange, Throwable failure) {
        Problem problem = problemOf(exchange, null, failure);
        return problem == null
                ? Mono.error(failure)
                : web.refusals().answer(exchange, problem).then(Mono.empty());
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    private Mono<HandlerResult> invoke(ServerWebExchange exchange, HandlerMethod method) {
        HandlerAdapter controllers = web.refusals().controllers();
        boolean movedByWebFlux = blocking.appliesTo(method);
        if (!movedByWebFlux && !decidedWhenCalled.test(method.getMethod(), method.getBeanType())) {
            return controllers.handle(exchange, method);
        }
        Executor threads = movedByWebFlux ? Runnable::run : Schedulers.boundedElastic()::schedule;
        return web.requestWithPrincipal(exchange).flatMap(request -> {
            Scheduler workers = Schedulers.fromExecutor(task -> threads.execute(CarriedRequest.along(request, task)));
            Mono<HandlerResult> result = Mono.defer(
                            () -> controllers.handle(new WorkerExchange(exchange, workers), method))
                    .subscribeOn(workers);
            Executor loop = movedByWebFlux ? null : request.eventLoop();
            return loop == null ? result : result.publishOn(Schedulers.fromExecutor(loop));
        });
    }

    /** Decides what becomes of the result that the exception handler {@code by} gave after a refusal. */
    private Mono<HandlerResult> correct(
            ServerWebExchange exchange, HandlerMethod method, Problem problem, HandlerMethod by, HandlerResult given) {
        if (exchange.getResponse().isCommitted() || OwnHandlers.isForOtherMeaning(by.getMethod())) {
            return Mono.just(given);
        }
        OwnHandlers.Found own =
                web.ownHandlers().find(method, problem.exception().getClass());
        return (own != null && own.method().equals(by.getMethod())
                        ? web.refusals().answerWith(exchange, problem, given)
                        : web.refusals().answer(exchange, method, problem, null))
                .then(Mono.empty());
    }

    private @Nullable Problem problemOf(ServerWebExchange exchange, @Nullable HandlerMethod method, Throwable failure) {
        return exchange.getResponse().isCommitted() ? null : web.ownHandlers().problemOf(method, failure);
    }
}
