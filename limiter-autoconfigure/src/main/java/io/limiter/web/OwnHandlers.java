package io.limiter.web;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.method.ControllerAdviceBean;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.method.annotation.ExceptionHandlerMethodResolver;

/** Finds the application's {@code @ExceptionHandler} for one of the limiter's exceptions. A catch-all is not one. */
public final class OwnHandlers {

    private final Map<List<Class<?>>, Optional<Found>> found = new ConcurrentHashMap<>();
    private final Supplier<List<ControllerAdviceBean>> advices;

    /**
     * A handler that names the exception.
     *
     * @param hidden the handler, if Spring would choose a catch-all before it; null if Spring finds it by itself
     */
    public record Found(@Nullable HandlerMethod hidden) {}

    public OwnHandlers(ApplicationContext context) {
        this.advices = SingletonSupplier.of(() -> ControllerAdviceBean.findAnnotatedBeans(context));
    }

    /** {@code handler} is the request's, if it has one. */
    public Optional<Found> find(@Nullable Object handler, Problem problem) {
        Class<?> controller = handler instanceof HandlerMethod method ? method.getBeanType() : Object.class;
        Class<? extends Throwable> exception = problem.exception().getClass();
        return found.computeIfAbsent(List.of(controller, exception), key -> search(controller, exception));
    }

    private Optional<Found> search(Class<?> controller, Class<? extends Throwable> exception) {
        Method local = handlerIn(controller, exception);
        if (local != null && names(local, exception)) {
            return Optional.of(new Found(null));
        }
        boolean behindCatchAll = local != null;
        for (ControllerAdviceBean advice : advices.get()) {
            Class<?> type = advice.getBeanType();
            Method method =
                    type != null && advice.isApplicableToBeanType(controller) ? handlerIn(type, exception) : null;
            if (method != null && names(method, exception)) {
                return Optional.of(new Found(behindCatchAll ? new HandlerMethod(advice.resolveBean(), method) : null));
            }
            behindCatchAll |= method != null;
        }
        return Optional.empty();
    }

    private static @Nullable Method handlerIn(Class<?> type, Class<? extends Throwable> exception) {
        return new ExceptionHandlerMethodResolver(type).resolveMethodByExceptionType(exception);
    }

    private static boolean names(Method handler, Class<?> exception) {
        ExceptionHandler mapping =
                requireNonNull(AnnotatedElementUtils.findMergedAnnotation(handler, ExceptionHandler.class));
        return Arrays.asList(mapping.value().length > 0 ? mapping.value() : handler.getParameterTypes())
                .contains(exception);
    }
}
