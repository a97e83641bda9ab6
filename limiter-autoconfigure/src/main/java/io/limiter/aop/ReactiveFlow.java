package io.limiter.aop;

import static java.util.Objects.requireNonNull;

import io.limiter.InvalidLimitException;
import io.limiter.engine.DefaultAcquisition;
import io.limiter.expression.ReactiveRequests;
import io.limiter.expression.Request;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Decides once for each subscription, and only then calls the method. Serves any type that Spring can adapt. */
final class ReactiveFlow implements AsyncFlow {

    private final ReactiveAdapter adapter;

    ReactiveFlow(Class<?> returns) {
        this.adapter =
                requireNonNull(ReactiveAdapterRegistry.getSharedInstance().getAdapter(returns));
        if (!returns.isInstance(adapter.fromPublisher(Mono.never()))) {
            throw new InvalidLimitException(
                    "The limiter cannot make a " + returns.getSimpleName() + " to return.", "Return Mono or Flux.");
        }
    }

    @Override
    public Object run(LimitedCall call) {
        Request whenCalled = call.currentRequest();
        Mono<Subscription> subscribed =
                Mono.deferContextual(context -> context.<ReactiveRequests>getOrEmpty(ReactiveRequests.class)
                        .map(requests -> requests.get(call.method().usesPrincipal())
                                .map(request -> new Subscription(call, request)))
                        .orElseGet(() -> Mono.just(
                                new Subscription(call, whenCalled != null ? whenCalled : call.currentRequest()))));
        return adapter.fromPublisher(
                adapter.isMultiValue()
                        ? subscribed.flatMapMany(Subscription::many)
                        : subscribed.flatMap(Subscription::one));
    }

    /** One subscription's call. */
    private final class Subscription {

        private final LimitedCall call;
        private final Executor executor;
        private final CompletableFuture<DefaultAcquisition> decision;

        // The method goes on as it was subscribed to: on a thread that may block, or on one that may not.
        Subscription(LimitedCall intercepted, @Nullable Request request) {
            this.call = intercepted.again();
            this.executor = Schedulers.isInNonBlockingThread()
                    ? AsyncFlow.eventLoopOr(
                            request, task -> Schedulers.parallel().schedule(task))
                    : call.callbacks();
            this.decision = call.acquireAsync(request, executor);
        }

        Mono<Object> one() {
            return Mono.fromFuture(decision)
                    .flatMap(acquisition -> {
                        Mono<Object> body = Mono.from(body(acquisition));
                        return !call.awaitsOutcome()
                                ? body
                                : body.onErrorResume(this::fail)
                                        .singleOptional()
                                        .flatMap(value ->
                                                end(value.orElse(null), null).then(Mono.justOrEmpty(value)));
                    })
                    .doOnCancel(() -> call.cancel(decision));
        }

        Flux<Object> many() {
            return Mono.fromFuture(decision)
                    .flatMapMany(acquisition -> {
                        Flux<Object> body = Flux.from(body(acquisition));
                        return !call.awaitsOutcome()
                                ? body
                                : body.doOnNext(call::produced)
                                        .onErrorResume(this::fail)
                                        .concatWith(end(LimitedCall.NO_RESULT, null));
                    })
                    .doOnCancel(() -> call.cancel(decision));
        }

        private Publisher<Object> body(DefaultAcquisition acquisition) {
            try {
                return call.begin()
                        ? adapter.toPublisher(DeferredThrow.thrown(call.proceed(acquisition)))
                        : Mono.never();
            } catch (Throwable failure) {
                return Mono.error(failure);
            }
        }

        private Mono<Object> fail(Throwable failure) {
            return end(null, failure).then(Mono.error(failure));
        }

        private Mono<Object> end(@Nullable Object result, @Nullable Throwable failure) {
            return Mono.fromFuture(() -> call.endAsync(result, failure, executor), true)
                    .cast(Object.class);
        }
    }
}
