package io.limiter.aop;

import java.lang.reflect.Method;
import org.jspecify.annotations.Nullable;

/** What the aspect needs of the application's web stack. */
public interface WebStack {

    /** The request that the calling thread serves. */
    @Nullable
    Request current();

    /** Whether a method's result, or the status that the method declares, is 400 or above. */
    boolean isError(Method method, Class<?> type, @Nullable Object result);
}
