package io.limiter.aop;

import io.limiter.InvalidLimitException;
import java.lang.reflect.Method;
import org.springframework.core.MethodParameter;
import org.springframework.util.ClassUtils;

/** How Kotlin's coroutines look from Java. Kotlin is optional, so its types go by name. */
final class Kotlin {

    private static final String FLOW = "kotlinx.coroutines.flow.Flow";

    private Kotlin() {}

    /** Whether it is a {@code suspend} function, whose last parameter is then the caller's continuation. */
    static boolean isSuspending(Method method) {
        Class<?>[] parameters = method.getParameterTypes();
        return parameters.length > 0
                && parameters[parameters.length - 1].getName().equals("kotlin.coroutines.Continuation");
    }

    /** Whether it returns a {@code Flow}, at once or after suspending. */
    static boolean returnsFlow(Method method) {
        return new MethodParameter(method, -1).getParameterType().getName().equals(FLOW);
    }

    /** Spring needs these libraries to show a coroutine to advice. Without them its end could not be seen. */
    static void checkLibraries(Method method) {
        if (isSuspending(method)) {
            require(method, "kotlin.reflect.full.KClasses", "org.jetbrains.kotlin:kotlin-reflect");
        }
        if (isSuspending(method) || method.getReturnType().getName().equals(FLOW)) {
            require(method, "kotlinx.coroutines.reactor.MonoKt", "org.jetbrains.kotlinx:kotlinx-coroutines-reactor");
        }
    }

    private static void require(Method method, String type, String library) {
        if (!ClassUtils.isPresent(type, method.getDeclaringClass().getClassLoader())) {
            throw new InvalidLimitException(
                    "A limit on a suspend function or a Flow needs " + library + ".", "Add that dependency.");
        }
    }
}
