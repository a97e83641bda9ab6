package io.limiter.aop;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Collection;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.http.HttpStatus;
import org.springframework.stereotype.Controller;
import org.springframework.util.ClassUtils;
import org.springframework.validation.Errors;

/** What a request handler's declaration says of its outcome. The web stack is optional, so its types go by name. */
final class Handlers {

    private static final String WEB = "org.springframework.web.bind.annotation.";
    private static final Pattern ASYNC_VALUE =
            Pattern.compile("org\\.springframework\\..*\\.(DeferredResult|WebAsyncTask)");
    private static final Pattern VIEW = Pattern.compile(
            "org\\.springframework\\.web\\..*\\.(View|SmartView|ModelAndView|Rendering|Fragment|FragmentsRendering)");

    private Handlers() {}

    /** Whether the method's {@code @ResponseStatus}, or else its class's, is 400 or above. */
    static boolean declaresError(Class<?> type, Method method) {
        return Stream.of(method, type)
                .map(element -> Annotations.find(element, WEB + "ResponseStatus"))
                .filter(MergedAnnotation::isPresent)
                .limit(1)
                .anyMatch(status -> status.getEnum("code", HttpStatus.class).isError());
    }

    /** Why the limiter cannot tell this method's failures from its successes. Null if it can. */
    static @Nullable String hiddenFailure(Annotated limit) {
        Method method = limit.method();
        boolean rendersView =
                Annotations.find(limit.type(), Controller.class.getName()).isPresent()
                        && Annotations.find(method, WEB + "RequestMapping").isPresent()
                        && !Annotations.find(method, WEB + "ResponseBody").isPresent()
                        && !Annotations.find(limit.type(), WEB + "ResponseBody").isPresent()
                        && isView(ResolvableType.forMethodReturnType(method, limit.type()));
        boolean told = !limit.annotation().failureIf().isEmpty()
                || Arrays.stream(method.getParameterTypes()).anyMatch(Errors.class::isAssignableFrom);
        return rendersView && !told
                ? method.getName() + " returns a view, and an error page or a redirect to one looks like any other"
                : null;
    }

    private static boolean isView(ResolvableType returns) {
        Class<?> type = returns.toClass();
        if (Future.class.isAssignableFrom(type)
                || Collection.class.isAssignableFrom(type)
                || Callable.class.isAssignableFrom(type)
                || ASYNC_VALUE.matcher(type.getName()).matches()
                || ReactiveAdapterRegistry.getSharedInstance().getAdapter(type) != null) {
            return isView(returns.getGeneric());
        }
        return CharSequence.class.isAssignableFrom(type)
                || Stream.concat(Stream.of(type), ClassUtils.getAllInterfacesForClassAsSet(type).stream())
                        .anyMatch(kind -> VIEW.matcher(kind.getName()).matches());
    }
}
