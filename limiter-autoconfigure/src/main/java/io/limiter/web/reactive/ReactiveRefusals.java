package io.limiter.web.reactive;

import io.limiter.web.OwnHandlers;
import io.limiter.web.Problem;
import java.util.List;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.reactive.BindingContext;
import org.springframework.web.reactive.DispatchExceptionHandler;
import org.springframework.web.reactive.HandlerMapping;
import org.springframework.web.reactive.HandlerResult;
import org.springframework.web.reactive.HandlerResultHandler;
import org.springframework.web.reactive.result.method.InvocableHandlerMethod;
import org.springframework.web.reactive.result.method.annotation.RequestMappingHandlerAdapter;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebExceptionHandler;
import reactor.core.publisher.Mono;

/** Answers a refused exchange: by the application's handler, else its error page, else with JSON. */
final class ReactiveRefusals {

    private static final Log LOG = LogFactory.getLog(ReactiveRefusals.class);

    private final ReactiveWeb web;
    private final ReactiveCors cors;
    private final Supplier<RequestMappingHandlerAdapter> controllers;
    private final Supplier<List<HandlerResultHandler>> renderers;
    private final Supplier<List<WebExceptionHandler>> errorHandlers;

    ReactiveRefusals(ReactiveWeb web, ApplicationContext context) {
        this.web = web;
        this.cors = new ReactiveCors(context);
        this.controllers = SingletonSupplier.of(
                () -> context.getBean("requestMappingHandlerAdapter", RequestMappingHandlerAdapter.class));
        this.renderers = all(context, HandlerResultHandler.class);
        this.errorHandlers = all(context, WebExceptionHandler.class);
    }

    /** The beans of a type in their order, looked up when first needed. */
    static <T> Supplier<List<T>> all(ApplicationContext context, Class<T> type) {
        return SingletonSupplier.of(
                () -> context.getBeanProvider(type).orderedStream().toList());
    }

    RequestMappingHandlerAdapter controllers() {
        return controllers.get();
    }

    /** Answers a refusal that came from no controller. */
    Mono<Void> answer(ServerWebExchange exchange, Problem problem) {
        return cors.allow(exchange)
                .then(Mono.defer(() -> answer(
                        exchange, null, problem, (on, failure) -> controllers().handleError(on, failure))));
    }

    /** {@code usual} is Spring's way to the exception handlers of {@code handler}, if that is still open. */
    Mono<Void> answer(
            ServerWebExchange exchange,
            @Nullable HandlerMethod handler,
            Problem raw,
            @Nullable DispatchExceptionHandler usual) {
        ReactiveCall call = web.callOf(exchange);
        Problem problem = call.beginRefusal(raw);
        exchange.getResponse().setStatusCode(problem.status());
        OwnHandlers.Found own =
                web.ownHandlers().find(handler, problem.exception().getClass());
        if (own == null) {
            return write(exchange, call, problem);
        }
        // Spring cannot call a handler that asks for the controller's method when there is none.
        boolean callable =
                handler != null || !List.of(own.method().getParameterTypes()).contains(HandlerMethod.class);
        Mono<HandlerResult> result = usual != null && callable && !own.hidden()
                ? usual.handleError(exchange, problem.exception())
                : invoke(own.bind(handler), exchange, call, handler, problem);
        return render(exchange, call, problem, result);
    }

    /** Answers with what the application's handler for the refusal has returned already. */
    Mono<Void> answerWith(ServerWebExchange exchange, Problem problem, HandlerResult result) {
        ReactiveCall call = web.callOf(exchange);
        if (call.status() == HttpStatus.OK.value()) {
            exchange.getResponse().setStatusCode(problem.status());
        }
        return render(exchange, call, call.beginRefusal(problem), Mono.just(result));
    }

    private static Mono<HandlerResult> invoke(
            HandlerMethod own,
            ServerWebExchange exchange,
            ReactiveCall call,
            @Nullable HandlerMethod handler,
            Problem problem) {
        exchange.getAttributes().remove(HandlerMapping.PRODUCIBLE_MEDIA_TYPES_ATTRIBUTE);
        exchange.getResponse().getHeaders().clearContentHeaders();
        BindingContext binding = new BindingContext();
        return new InvocableHandlerMethod(own)
                .invoke(
                        exchange,
                        binding,
                        problem.exception(),
                        exchange,
                        exchange.getRequest(),
                        exchange.getResponse(),
                        call.locale(),
                        binding.getModel(),
                        handler != null ? handler : own);
    }

    private Mono<Void> render(
            ServerWebExchange exchange, ReactiveCall call, Problem problem, Mono<HandlerResult> result) {
        ServerHttpResponse response = exchange.getResponse();
        response.beforeCommit(
                () -> Mono.fromRunnable(() -> response.setRawStatusCode(problem.statusInPlaceOf(call.status()))));
        return result.flatMap(given -> renderers.get().stream()
                        .filter(renderer -> renderer.supports(given))
                        .findFirst()
                        .orElseThrow()
                        .handleResult(exchange, given))
                .onErrorResume(_ -> !response.isCommitted(), failure -> {
                    LOG.debug("The application's handler gave no answer to a refusal", failure);
                    return write(exchange, call, problem);
                });
    }

    private Mono<Void> write(ServerWebExchange exchange, ReactiveCall call, Problem problem) {
        ServerHttpResponse response = exchange.getResponse();
        if (!call.prefersHtml()) {
            return writeJson(response, problem);
        }
        response.getHeaders().clearContentHeaders();
        response.beforeCommit(() -> Mono.fromRunnable(() -> response.setStatusCode(problem.status())));
        Mono<Void> page = Mono.error(new ResponseStatusException(problem.status(), problem.detail()));
        for (WebExceptionHandler errorHandler : errorHandlers.get()) {
            page = page.onErrorResume(failure -> errorHandler.handle(exchange, failure));
        }
        return page.onErrorResume(_ -> !response.isCommitted(), _ -> writeJson(response, problem));
    }

    private static Mono<Void> writeJson(ServerHttpResponse response, Problem problem) {
        byte[] body = problem.json();
        response.setStatusCode(problem.status());
        response.getHeaders().setContentType(MediaType.APPLICATION_PROBLEM_JSON);
        response.getHeaders().setContentLength(body.length);
        return response.writeWith(Mono.just(response.bufferFactory().wrap(body)));
    }
}
