package io.limiter.web;

import static org.springframework.http.MediaType.APPLICATION_PROBLEM_JSON_VALUE;

import io.limiter.RateLimit;
import io.limiter.RateLimitExceededException;
import io.limiter.limits.LimitRegistry;
import io.swagger.v3.oas.models.OpenAPI;
import io.swagger.v3.oas.models.Operation;
import io.swagger.v3.oas.models.headers.Header;
import io.swagger.v3.oas.models.media.Content;
import io.swagger.v3.oas.models.media.IntegerSchema;
import io.swagger.v3.oas.models.media.MediaType;
import io.swagger.v3.oas.models.media.ObjectSchema;
import io.swagger.v3.oas.models.media.Schema;
import io.swagger.v3.oas.models.media.StringSchema;
import io.swagger.v3.oas.models.responses.ApiResponse;
import io.swagger.v3.oas.models.responses.ApiResponses;
import java.lang.reflect.Method;
import java.util.List;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.springdoc.core.customizers.GlobalOpenApiCustomizer;
import org.springdoc.core.customizers.GlobalOperationCustomizer;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.web.method.HandlerMethod;

/**
 * Adds the refusal and its headers to each limited operation in springdoc's OpenAPI document. What the application has
 * documented itself stays.
 *
 * @param ofHandler names the limits on a handler
 * @param ofPath names the limits that match an HTTP method and a path
 */
public record OpenApiRefusals(
        HttpWeb web,
        LimitRegistry limits,
        BiFunction<Method, Class<?>, List<String>> ofHandler,
        BiFunction<String, String, List<String>> ofPath)
        implements GlobalOperationCustomizer, GlobalOpenApiCustomizer {

    @Override
    public Operation customize(Operation operation, HandlerMethod handler) {
        describe(operation, handler, ofHandler.apply(handler.getMethod(), handler.getBeanType()));
        return operation;
    }

    @Override
    public void customise(OpenAPI api) {
        if (api.getPaths() != null) {
            api.getPaths()
                    .forEach((path, item) -> item.readOperationsMap()
                            .forEach((method, operation) ->
                                    describe(operation, null, ofPath.apply(method.name(), path))));
        }
    }

    private void describe(Operation operation, @Nullable HandlerMethod handler, List<String> names) {
        names.stream()
                .map(limits::get)
                .filter(limit -> limit.isActive() && !limit.settings().shadow())
                .forEach(limit -> describe(operation, handler, limit.settings()));
    }

    private void describe(Operation operation, @Nullable HandlerMethod handler, RateLimit limit) {
        if (operation.getResponses() == null) {
            operation.setResponses(new ApiResponses());
        }
        HttpStatus status = Problem.statusOf(limit);
        ApiResponse refusal = operation
                .getResponses()
                .computeIfAbsent(
                        Integer.toString(status.value()),
                        _ -> new ApiResponse()
                                .description(status.getReasonPhrase())
                                .content(bodyFor(handler)));
        addHeader(refusal, HttpHeaders.RETRY_AFTER, "Seconds to wait. Absent when waiting cannot help.");
        if (CountHeaders.shows(limit)) {
            operation.getResponses().forEach((code, response) -> {
                if (code.startsWith("2") || response.equals(refusal)) {
                    web.headers().meanings().forEach((name, meaning) -> addHeader(response, name, meaning));
                }
            });
        }
    }

    /** Null if the application's handler chooses the body. */
    private @Nullable Content bodyFor(@Nullable HandlerMethod handler) {
        if (web.ownHandlers().find(handler, RateLimitExceededException.class) != null) {
            return null;
        }
        Schema<?> problem = new ObjectSchema()
                .addProperty("type", new StringSchema())
                .addProperty("title", new StringSchema())
                .addProperty("status", new IntegerSchema())
                .addProperty("detail", new StringSchema());
        return new Content().addMediaType(APPLICATION_PROBLEM_JSON_VALUE, new MediaType().schema(problem));
    }

    private void addHeader(ApiResponse response, String name, String meaning) {
        if (response.get$ref() == null
                && (response.getHeaders() == null || !response.getHeaders().containsKey(name))) {
            boolean structured = CountHeaders.IETF.meanings().containsKey(name);
            Schema<?> schema = structured ? new StringSchema() : new IntegerSchema().format("int64");
            response.addHeaderObject(name, new Header().description(meaning).schema(schema));
        }
    }
}
