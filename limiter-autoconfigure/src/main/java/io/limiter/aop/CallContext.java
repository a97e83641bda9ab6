package io.limiter.aop;

import io.limiter.engine.Enforcer;
import io.limiter.expression.Request;
import io.limiter.expression.WebStack;
import io.limiter.limits.LimitRegistry;
import org.jspecify.annotations.Nullable;

/** What all limited calls of an application share. {@code web} is null without a web stack. */
record CallContext(
        Enforcer enforcer, LimitRegistry limits, @Nullable WebStack web) {

    @Nullable
    Request currentRequest() {
        return web == null ? null : web.current();
    }

    /** The HTTP status that a result carries, or 0 if it has none. */
    int statusOf(@Nullable Object result) {
        return web == null ? 0 : web.statusOf(result);
    }
}
