package io.limiter.aop;

import io.limiter.Decision;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.log.LogMessage;

/** Gives the result of a call. In place of a refused method, that is its fallback or a skipped run. */
@FunctionalInterface
interface Answer {

    @Nullable
    Object get() throws Throwable;

    /** Leaves out a run whose result nobody reads. */
    static Answer skip(Method method, Decision refusal) {
        return () -> {
            LogFactory.getLog(Answer.class).debug(LogMessage.format("Skipped a run of %s: %s", method, refusal));
            Class<?> returns = method.getReturnType();
            // A proxy may not return null for a primitive.
            return returns.isPrimitive() && returns != void.class ? Array.get(Array.newInstance(returns, 1), 0) : null;
        };
    }
}
