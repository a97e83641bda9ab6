package io.limiter.aop;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * A method of a bean class, with its limits.
 *
 * @param declaresError whether its {@code @ResponseStatus} is 400 or above
 */
record LimitedMethod(
        Method method, List<LimitOperation> operations, CallFlow flow, Set<Caller> callers, boolean declaresError) {

    /** With no operations yet. */
    static LimitedMethod of(Class<?> type, Method method) {
        return new LimitedMethod(
                method,
                new ArrayList<>(),
                CallFlow.of(type, Annotated.declared(type, method)),
                Caller.of(type, method),
                Handlers.declaresError(type, method));
    }

    boolean usesPrincipal() {
        return operations.stream().anyMatch(operation -> operation.expressions().usesPrincipal());
    }
}
