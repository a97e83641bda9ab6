package io.limiter.aop;

import io.limiter.engine.Enforcer;
import io.limiter.expression.Request;
import io.limiter.expression.WebStack;
import io.limiter.limits.LimitRegistry;
import java.util.concurrent.CountDownLatch;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What all limited calls of an application share.
 *
 * @param web null without a web stack
 * @param closing whether the application has begun to shut down for good
 * @param closed opens when the application's beans are destroyed
 */
record CallContext(
        Enforcer enforcer,
        LimitRegistry limits,
        @Nullable WebStack web,
        BooleanSupplier closing,
        CountDownLatch closed) {

    @Nullable
    Request currentRequest() {
        return web == null ? null : web.current();
    }

    /** The HTTP status that a result carries, or 0 if it has none. */
    int statusOf(@Nullable Object result) {
        return web == null ? 0 : web.statusOf(result);
    }
}
