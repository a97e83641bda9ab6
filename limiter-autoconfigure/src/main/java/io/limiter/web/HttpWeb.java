package io.limiter.web;

import io.limiter.aop.WebStack;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodClassKey;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.http.ProblemDetail;
import org.springframework.http.ResponseEntity;
import org.springframework.web.ErrorResponse;
import org.springframework.web.bind.annotation.ResponseStatus;

/** What both web stacks have in common. */
public abstract class HttpWeb implements WebStack {

    private final Map<MethodClassKey, Boolean> declaresError = new ConcurrentHashMap<>();
    private final ClientAddresses addresses;
    private final CountHeaders headers;

    protected HttpWeb(ClientAddresses addresses, CountHeaders headers) {
        this.addresses = addresses;
        this.headers = headers;
    }

    public final ClientAddresses addresses() {
        return addresses;
    }

    public final CountHeaders headers() {
        return headers;
    }

    @Override
    public boolean isError(Method method, Class<?> type, @Nullable Object result) {
        if (result instanceof ResponseEntity<?> entity) {
            return entity.getStatusCode().value() >= 400;
        }
        if (result instanceof ProblemDetail problem) {
            return problem.getStatus() >= 400;
        }
        if (result instanceof ErrorResponse error) {
            return error.getStatusCode().value() >= 400;
        }
        return declaresError.computeIfAbsent(
                new MethodClassKey(method, type),
                key -> Stream.of(method, type)
                        .map(element -> AnnotatedElementUtils.findMergedAnnotation(element, ResponseStatus.class))
                        .filter(Objects::nonNull)
                        .limit(1)
                        .anyMatch(declared -> declared.code().isError()));
    }
}
