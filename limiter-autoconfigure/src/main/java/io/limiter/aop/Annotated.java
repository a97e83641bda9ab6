package io.limiter.aop;

import io.limiter.RateLimited;
import io.limiter.expression.LimitExpressions;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.Collectors;
import org.springframework.util.ClassUtils;

/**
 * One annotation, as it applies to one method of one bean class.
 *
 * @param method the method that runs
 * @param source the method that carries the annotation, whose parameter names its author saw
 * @param position its place among the method's limits, from 1
 * @param onType whether it is written on a type
 */
record Annotated(RateLimited annotation, Class<?> type, Method method, Method source, int position, boolean onType) {

    boolean hasLiteralKey() {
        return LimitExpressions.isLiteral(annotation.key());
    }

    String place() {
        return place(type, method);
    }

    static String place(Class<?> type, Method method) {
        return owner(type, method).getName() + "." + method.getName() + parameters(method);
    }

    /** As a message shows them: {@code (String, int)}. */
    static String parameters(Method method) {
        return Arrays.stream(method.getParameterTypes())
                .map(Class::getSimpleName)
                .collect(Collectors.joining(", ", "(", ")"));
    }

    /** The method as its author wrote it. The copy in a proxy class has no generic types and no parameter names. */
    static Method declared(Class<?> type, Method method) {
        return Objects.requireNonNullElse(
                Proxy.isProxyClass(type)
                        ? ClassUtils.getMethodIfAvailable(
                                owner(type, method), method.getName(), method.getParameterTypes())
                        : null,
                method);
    }

    /** The class to name. A bean that is only a proxy, such as a repository, goes by its interface. */
    static Class<?> owner(Class<?> type, Method method) {
        if (!Proxy.isProxyClass(type)) {
            return type;
        }
        return Arrays.stream(type.getInterfaces())
                .filter(face -> ClassUtils.hasMethod(face, method.getName(), method.getParameterTypes()))
                .findFirst()
                .orElse(type);
    }
}
