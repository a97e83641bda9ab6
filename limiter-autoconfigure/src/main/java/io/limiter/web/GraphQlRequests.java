package io.limiter.web;

import io.limiter.expression.ReactiveRequests;
import io.limiter.expression.Request;
import io.limiter.expression.WebStack;
import io.micrometer.context.ContextRegistry;
import org.jspecify.annotations.Nullable;
import org.springframework.graphql.server.WebGraphQlInterceptor;
import org.springframework.graphql.server.WebGraphQlRequest;
import org.springframework.graphql.server.WebGraphQlResponse;
import reactor.core.publisher.Mono;

/** Gives the request to limited GraphQL methods, on whichever thread Spring for GraphQL calls them. */
public final class GraphQlRequests implements WebGraphQlInterceptor {

    private static final String KEY = GraphQlRequests.class.getName();

    private final @Nullable WebStack web;

    public GraphQlRequests(@Nullable WebStack web) {
        this.web = web;
        ContextRegistry.getInstance().registerThreadLocalAccessor(KEY, CarriedRequest.ON_THREAD);
    }

    @Override
    public Mono<WebGraphQlResponse> intercept(WebGraphQlRequest query, Chain chain) {
        Request onThread = web == null ? null : web.current();
        return Mono.deferContextual(context -> context.<ReactiveRequests>getOrEmpty(ReactiveRequests.class)
                        .map(requests -> requests.get(true))
                        .orElseGet(() -> Mono.justOrEmpty(onThread)))
                .singleOptional()
                .flatMap(request -> chain.next(query)
                        .contextWrite(context ->
                                request.map(found -> context.put(KEY, found)).orElse(context)));
    }
}
