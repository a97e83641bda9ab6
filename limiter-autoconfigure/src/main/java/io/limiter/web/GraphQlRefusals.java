package io.limiter.web;

import graphql.ErrorClassification;
import graphql.GraphQLError;
import graphql.GraphqlErrorBuilder;
import graphql.schema.DataFetchingEnvironment;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.graphql.execution.DataFetcherExceptionResolver;
import org.springframework.graphql.execution.SubscriptionExceptionResolver;
import reactor.core.publisher.Mono;

/** Turns a refusal into a GraphQL error that says so. It would otherwise be an {@code INTERNAL_ERROR}, and be logged. */
public record GraphQlRefusals(Messages messages)
        implements DataFetcherExceptionResolver, SubscriptionExceptionResolver {

    @Override
    public Mono<List<GraphQLError>> resolveException(Throwable failure, DataFetchingEnvironment field) {
        return errors(failure, () -> GraphqlErrorBuilder.newError(field), field.getLocale());
    }

    @Override
    public Mono<List<GraphQLError>> resolveException(Throwable failure) {
        return errors(failure, GraphqlErrorBuilder::newError, null);
    }

    private Mono<List<GraphQLError>> errors(
            Throwable failure, Supplier<GraphqlErrorBuilder<?>> builder, @Nullable Locale locale) {
        Problem problem = Problem.of(failure);
        if (problem == null) {
            return Mono.empty();
        }
        Long wait = problem.retryAfterSeconds();
        String message = problem.in(messages, () -> locale != null ? locale : Locale.getDefault())
                .detail();
        GraphqlErrorBuilder<?> error = builder.get();
        error.message("%s", message);
        error.errorType(ErrorClassification.errorClassification(problem.status().name()));
        error.extensions(wait == null ? Map.of() : Map.of("retryAfter", wait));
        return Mono.just(List.of(error.build()));
    }
}
