package io.limiter.aop;

import static java.util.Objects.requireNonNull;

import io.limiter.InvalidLimitException;
import io.limiter.engine.DefaultAcquisition;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.util.context.ContextView;

/** Decides once for each subscription, and only then calls the method. Serves any type that Spring can adapt. */
final class ReactiveFlow implements Flow {

    private final ReactiveAdapter adapter;

    ReactiveFlow(Class<?> returns) {
        this.adapter =
                requireNonNull(ReactiveAdapterRegistry.getSharedInstance().getAdapter(returns));
        if (!returns.isInstance(adapter.fromPublisher(Mono.never()))) {
            throw new InvalidLimitException(
                    "The limiter cannot make a " + returns.getSimpleName() + " to return.", "Return Mono or Flux.");
        }
    }

    /** An admitted or refused call, and where it continues after talking to Redis. */
    private record Decided(LimitedCall call, DefaultAcquisition verdict, Executor executor) {}

    @Override
    public Object run(LimitedCall.Intercepted intercepted) {
        Request whenCalled = intercepted.currentRequest();
        Mono<Decided> decided = Mono.deferContextual(context -> decide(intercepted, context, whenCalled));
        return adapter.fromPublisher(
                adapter.isMultiValue() ? decided.flatMapMany(this::many) : decided.flatMap(this::one));
    }

    private static Mono<Decided> decide(
            LimitedCall.Intercepted intercepted, ContextView context, @Nullable Request whenCalled) {
        return context.<ReactiveRequests>getOrEmpty(ReactiveRequests.class)
                .map(requests -> requests.get(intercepted.method().usesPrincipal())
                        .flatMap(request -> decide(intercepted, request)))
                .orElseGet(() -> decide(intercepted, whenCalled != null ? whenCalled : intercepted.currentRequest()));
    }

    private static Mono<Decided> decide(LimitedCall.Intercepted intercepted, @Nullable Request request) {
        // The method goes on as it was subscribed to: on a thread that may block, or on one that may not.
        LimitedCall call = intercepted.begin(request);
        Executor executor = Schedulers.isInNonBlockingThread()
                ? call.eventLoopOr(task -> Schedulers.parallel().schedule(task))
                : Schedulers.boundedElastic()::schedule;
        return Mono.fromFuture(call.decideAsync(executor)).map(verdict -> new Decided(call, verdict, executor));
    }

    private Mono<Object> one(Decided decided) {
        Mono<Object> body = Mono.from(body(decided));
        if (!decided.call.awaitsOutcome()) {
            return body;
        }
        return body.onErrorResume(failure -> settleFailure(decided, failure))
                .singleOptional()
                .flatMap(value -> {
                    decided.call.produced(value.orElse(null));
                    return settle(decided).then(Mono.justOrEmpty(value));
                });
    }

    private Flux<Object> many(Decided decided) {
        Flux<Object> body = Flux.from(body(decided));
        if (!decided.call.awaitsOutcome()) {
            return body;
        }
        return body.doOnNext(decided.call::produced)
                .onErrorResume(failure -> settleFailure(decided, failure))
                .concatWith(settle(decided));
    }

    private Publisher<Object> body(Decided decided) {
        try {
            return adapter.toPublisher(DeferredThrow.thrown(decided.call.answer(decided.verdict)));
        } catch (Throwable failure) {
            return Mono.error(failure);
        }
    }

    private static Mono<Object> settleFailure(Decided decided, Throwable failure) {
        decided.call.threw(failure);
        return settle(decided).then(Mono.error(failure));
    }

    private static Mono<Object> settle(Decided decided) {
        return Mono.fromFuture(() -> decided.call.settleAsync(decided.executor), true)
                .cast(Object.class);
    }
}
