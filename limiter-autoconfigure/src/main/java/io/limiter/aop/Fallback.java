package io.limiter.aop;

import io.limiter.Decision;
import io.limiter.InvalidLimitException;
import java.lang.reflect.Method;
import java.util.Arrays;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.ResolvableType;
import org.springframework.util.ObjectUtils;
import org.springframework.util.ReflectionUtils;

/** The method that answers a refused call. */
record Fallback(Method method, boolean takesDecision) {

    /** Null if the annotation names none. */
    static @Nullable Fallback of(Annotated limit) {
        String name = limit.annotation().fallback();
        if (name.isEmpty()) {
            return null;
        }
        Method limited = limit.method();
        Class<?>[] plain = limited.getParameterTypes();
        Method withDecision =
                ReflectionUtils.findMethod(limit.type(), name, ObjectUtils.addObjectToArray(plain, Decision.class));
        Method found = withDecision != null ? withDecision : ReflectionUtils.findMethod(limit.type(), name, plain);
        ResolvableType returns = ResolvableType.forMethodReturnType(limited, limit.type());
        String remedy = "Declare " + returns + " " + name
                + Annotated.parameters(limited)
                + " in the same class, optionally with a last parameter of type Decision.";
        if (found == null || found.equals(limited)) {
            throw new InvalidLimitException(
                    "There is no fallback '" + name + "' with this method's parameters.", remedy);
        }
        ResolvableType given = ResolvableType.forMethodReturnType(found, limit.type());
        if (!returns.isAssignableFromResolvedPart(given)) {
            throw new InvalidLimitException("The fallback '" + name + "' returns " + given + ".", remedy);
        }
        return new Fallback(found, withDecision != null);
    }

    @Nullable
    Object invoke(MethodInvocation call, Decision refusal) throws Throwable {
        Object[] arguments = call.getArguments();
        if (takesDecision) {
            arguments = Arrays.copyOf(arguments, arguments.length + 1, Object[].class);
            arguments[arguments.length - 1] = refusal;
        }
        return AopUtils.invokeJoinpointUsingReflection(call.getThis(), method, arguments);
    }
}
