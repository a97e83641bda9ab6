package io.limiter.aop;

import io.limiter.Decision;
import io.limiter.InvalidLimitException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.ResolvableType;
import org.springframework.util.ReflectionUtils;

/** The method that answers a refused call. That of a suspending function may suspend too, but need not. */
record Fallback(Method method, boolean takesDecision) {

    /** Null if the annotation names none. */
    static @Nullable Fallback of(Annotated limit) {
        String name = limit.annotation().fallback();
        if (name.isEmpty()) {
            return null;
        }
        Method limited = Annotated.declared(limit.type(), limit.method());
        Fallback found = find(limit.type(), name, limited);
        ResolvableType returns = ResolvableType.forMethodReturnType(limited, limit.type());
        String remedy = "Declare " + returns + " " + name
                + Annotated.parameters(limited)
                + " in the same class, optionally with a last parameter of type Decision.";
        if (found == null || found.method.equals(limited)) {
            throw new InvalidLimitException(
                    "There is no fallback '" + name + "' with this method's parameters.", remedy);
        }
        ResolvableType given = ResolvableType.forMethodReturnType(found.method, limit.type());
        if (!returns.isAssignableFromResolvedPart(given) && !(isNothing(returns) && isNothing(given))) {
            throw new InvalidLimitException("The fallback '" + name + "' returns " + given + ".", remedy);
        }
        return found;
    }

    @Nullable
    Object invoke(MethodInvocation call, Decision refusal) throws Throwable {
        Object[] given = call.getArguments();
        Object[] arguments = Arrays.copyOf(given, method.getParameterCount(), Object[].class);
        int last = arguments.length - 1;
        if (Kotlin.isSuspending(method)) {
            arguments[last--] = given[given.length - 1];
        }
        if (takesDecision) {
            arguments[last] = refusal;
        }
        return AopUtils.invokeJoinpointUsingReflection(call.getThis(), method, arguments);
    }

    private static @Nullable Fallback find(Class<?> type, String name, Method limited) {
        List<Class<?>> all = List.of(limited.getParameterTypes());
        int own = all.size() - (Kotlin.isSuspending(limited) ? 1 : 0);
        for (int end = all.size(); end >= own; end--) {
            for (boolean takesDecision : List.of(true, false)) {
                List<Class<?>> parameters = new ArrayList<>(all.subList(0, end));
                if (takesDecision) {
                    parameters.add(own, Decision.class);
                }
                Method found = ReflectionUtils.findMethod(type, name, parameters.toArray(Class<?>[]::new));
                if (found != null) {
                    return new Fallback(Annotated.declared(type, found), takesDecision);
                }
            }
        }
        return null;
    }

    private static boolean isNothing(ResolvableType type) {
        return type.toClass() == void.class || type.toClass().getName().equals("kotlin.Unit");
    }
}
