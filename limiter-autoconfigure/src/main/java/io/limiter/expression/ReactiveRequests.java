package io.limiter.expression;

import reactor.core.publisher.Mono;

/** Gives a reactive call its request. It is found in the Reactor context, under this class. */
@FunctionalInterface
public interface ReactiveRequests {

    /** Finding the principal may read a session, so it is done only when asked for. */
    Mono<Request> get(boolean withPrincipal);
}
