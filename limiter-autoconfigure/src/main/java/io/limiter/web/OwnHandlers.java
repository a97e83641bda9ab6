package io.limiter.web;

import static java.util.Objects.requireNonNull;

import io.limiter.RateLimitExceededException;
import io.limiter.RateLimiterUnavailableException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.ErrorResponse;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.method.ControllerAdviceBean;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.method.annotation.ExceptionHandlerMethodResolver;

/** Finds the application's {@code @ExceptionHandler} for one of the limiter's exceptions. A catch-all is not one. */
public final class OwnHandlers {

    private static final Pattern LIBRARY =
            Pattern.compile("(java|jakarta|org\\.springframework)\\..*|io\\.limiter\\.\\w+");

    private final Map<List<Class<?>>, Optional<Found>> found = new ConcurrentHashMap<>();
    private final Supplier<List<ControllerAdviceBean>> advices;

    /**
     * A handler that names the exception.
     *
     * @param advice its bean; null if it is in the request's own controller
     * @param hidden whether Spring would choose a catch-all before it
     */
    public record Found(@Nullable ControllerAdviceBean advice, Method method, boolean hidden) {

        /** {@code handler} is the one that it was found for. */
        public HandlerMethod bind(@Nullable HandlerMethod handler) {
            return new HandlerMethod(
                    advice != null
                            ? advice.resolveBean()
                            : requireNonNull(handler).getBean(),
                    method);
        }
    }

    public OwnHandlers(ApplicationContext context) {
        this.advices = SingletonSupplier.of(() -> ControllerAdviceBean.findAnnotatedBeans(context));
    }

    /** {@code handler} is the request's, if it has one. */
    public @Nullable Found find(@Nullable HandlerMethod handler, Class<? extends Throwable> type) {
        Class<?> controller = handler != null ? handler.getBeanType() : Object.class;
        return found.computeIfAbsent(List.of(controller, type), _ -> search(controller, type))
                .orElse(null);
    }

    /** As {@link Problem#of}, but null also for an exception of the application's that has a handler of its own. */
    public @Nullable Problem problemOf(@Nullable HandlerMethod handler, Throwable failure) {
        Problem problem = Problem.of(failure);
        boolean translated =
                problem != null && isApplications(failure.getClass()) && find(handler, failure.getClass()) != null;
        return translated ? null : problem;
    }

    /** Whether an exception handler is for the application's own exceptions, or for those that name a status. */
    public static boolean isForOtherMeaning(Method handler) {
        return exceptionsOf(handler).allMatch(OwnHandlers::isApplications)
                || (exceptionsOf(handler).anyMatch(ErrorResponse.class::isAssignableFrom)
                        && exceptionsOf(handler)
                                .noneMatch(type -> type.isAssignableFrom(RateLimitExceededException.class)
                                        || type == RateLimiterUnavailableException.class));
    }

    private Optional<Found> search(Class<?> controller, Class<? extends Throwable> exception) {
        Method local = handlerIn(controller, exception);
        if (local != null && names(local, exception)) {
            return Optional.of(new Found(null, local, false));
        }
        boolean behindCatchAll = local != null;
        for (ControllerAdviceBean advice : advices.get()) {
            Class<?> type = advice.getBeanType();
            Method method =
                    type != null && advice.isApplicableToBeanType(controller) ? handlerIn(type, exception) : null;
            if (method != null && names(method, exception)) {
                return Optional.of(new Found(advice, method, behindCatchAll));
            }
            behindCatchAll |= method != null;
        }
        return Optional.empty();
    }

    private static @Nullable Method handlerIn(Class<?> type, Class<? extends Throwable> exception) {
        return new ExceptionHandlerMethodResolver(type).resolveMethodByExceptionType(exception);
    }

    private static boolean names(Method handler, Class<?> exception) {
        return exceptionsOf(handler).anyMatch(exception::equals);
    }

    private static Stream<Class<?>> exceptionsOf(Method handler) {
        ExceptionHandler mapping =
                requireNonNull(AnnotatedElementUtils.findMergedAnnotation(handler, ExceptionHandler.class));
        return Arrays.<Class<?>>stream(mapping.value().length > 0 ? mapping.value() : handler.getParameterTypes())
                .filter(Throwable.class::isAssignableFrom);
    }

    private static boolean isApplications(Class<?> exception) {
        return !LIBRARY.matcher(exception.getName()).matches();
    }
}
