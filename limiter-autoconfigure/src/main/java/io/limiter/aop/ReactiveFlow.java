package io.limiter.aop;

import static java.util.Objects.requireNonNull;

import io.limiter.InvalidLimitException;
import io.limiter.engine.DefaultAcquisition;
import io.limiter.expression.ReactiveRequests;
import io.limiter.expression.Request;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;
import reactor.core.scheduler.Schedulers;

/**
 * Decides once for each subscription, and only then calls the method. Serves any type that Spring can adapt, and Kotlin's
 * suspending functions, which Spring's proxy shows to its advice as a {@code Mono} or a {@code Flux}.
 */
final class ReactiveFlow implements CallFlow {

    private static final ReactiveAdapterRegistry ADAPTERS = ReactiveAdapterRegistry.getSharedInstance();

    private final ReactiveAdapter adapter;

    private enum State {
        DECIDING,
        CALLED,
        CANCELLED
    }

    ReactiveFlow(Class<?> returns) {
        this.adapter = requireNonNull(ADAPTERS.getAdapter(returns));
        if (!returns.isInstance(adapter.fromPublisher(Mono.never()))) {
            throw new InvalidLimitException(
                    "The limiter cannot make a " + returns.getSimpleName() + " to return.", "Return Mono or Flux.");
        }
    }

    static ReactiveFlow suspending(boolean returnsFlow) {
        return new ReactiveFlow(returnsFlow ? Flux.class : Mono.class);
    }

    // A subscription is made only where it is sure to be subscribed to, since it must hear of a cancellation.
    @Override
    public Object run(LimitedCall call) {
        Request whenCalled = call.currentRequest();
        Mono<Optional<Request>> served = Mono.deferContextual(context -> context.<ReactiveRequests>getOrEmpty(
                        ReactiveRequests.class)
                .map(requests -> requests.get(call.method().usesPrincipal()).map(Optional::of))
                .orElseGet(
                        () -> Mono.just(Optional.ofNullable(whenCalled != null ? whenCalled : call.currentRequest()))));
        return adapter.fromPublisher(
                adapter.isMultiValue()
                        ? served.flatMapMany(request -> new Subscription(call, request.orElse(null)).many())
                        : served.flatMap(request -> new Subscription(call, request.orElse(null)).one()));
    }

    // The fallback of a suspending function, or other advice, may answer with a plain value.
    private Publisher<Object> publisher(Answer answer) {
        try {
            Object result = DeferredThrow.thrown(answer.get());
            if (adapter.getReactiveType().isInstance(result)) {
                return adapter.toPublisher(result);
            }
            ReactiveAdapter other =
                    result == null || !adapter.isMultiValue() ? null : ADAPTERS.getAdapter(result.getClass());
            return other == null ? Mono.justOrEmpty(result) : other.toPublisher(result);
        } catch (Throwable failure) {
            return Mono.error(failure);
        }
    }

    /** One subscription's call. */
    private final class Subscription {

        private final AtomicReference<State> state = new AtomicReference<>(State.DECIDING);
        private final CompletableFuture<Void> bodyOver = new CompletableFuture<>();
        private final LimitedCall call;
        private final Executor executor;
        private final CompletableFuture<DefaultAcquisition> decision;

        // The method goes on as it was subscribed to: on a thread that may block, or on one that may not.
        Subscription(LimitedCall intercepted, @Nullable Request request) {
            this.call = intercepted.again();
            this.executor = Schedulers.isInNonBlockingThread()
                    ? CallFlow.eventLoopOr(
                            request, task -> Schedulers.parallel().schedule(task))
                    : call.callbacks();
            this.decision = call.acquireAsync(request, executor);
        }

        Mono<Object> one() {
            return Mono.fromFuture(decision)
                    .flatMap(acquisition -> {
                        Mono<Object> body = Mono.from(body(acquisition));
                        RunningCall running = call.running();
                        return running == null
                                ? body
                                : body.doFinally(_ -> bodyOver.complete(null))
                                        .onErrorResume(failure -> fail(running, failure))
                                        .singleOptional()
                                        .flatMap(value -> {
                                            Object result = running.observe(value.orElse(null));
                                            return end(running, result, null).then(Mono.justOrEmpty(result));
                                        });
                    })
                    .doFinally(this::ended);
        }

        Flux<Object> many() {
            return Mono.fromFuture(decision)
                    .flatMapMany(acquisition -> {
                        Flux<Object> body = Flux.from(body(acquisition));
                        RunningCall running = call.running();
                        return running == null
                                ? body
                                : body.doFinally(_ -> bodyOver.complete(null))
                                        .doOnNext(running::produced)
                                        .onErrorResume(failure -> fail(running, failure))
                                        .concatWith(end(running, RunningCall.NO_RESULT, null));
                    })
                    .doFinally(this::ended);
        }

        private Publisher<Object> body(DefaultAcquisition acquisition) {
            if (!state.compareAndSet(State.DECIDING, State.CALLED)) {
                return Mono.never();
            }
            Publisher<Object> body = publisher(() -> call.proceed(acquisition));
            if (state.get() == State.CANCELLED) {
                return Mono.never();
            }
            return call.outbound() == null
                    ? body
                    : Flux.from(body).onErrorResume(failure -> publisher(() -> call.recover(failure)));
        }

        /**
         * A method that never ran costs nothing. One that did keeps its permits until the cancellation has reached its
         * publisher, which comes later if another thread is still calling the method or subscribing to its result.
         */
        private void ended(SignalType signal) {
            State before = signal == SignalType.CANCEL ? state.getAndSet(State.CANCELLED) : null;
            if (before == State.DECIDING) {
                decision.cancel(false);
                decision.thenAccept(DefaultAcquisition::abandonAsync);
            } else if (before == State.CALLED) {
                bodyOver.thenRun(() -> requireNonNull(call.running()).cancel());
            }
        }

        private Mono<Object> fail(RunningCall running, Throwable failure) {
            return end(running, null, failure).then(Mono.error(failure));
        }

        private Mono<Object> end(RunningCall running, @Nullable Object result, @Nullable Throwable failure) {
            return Mono.fromFuture(() -> running.endAsync(result, failure, executor), true)
                    .cast(Object.class);
        }
    }
}
