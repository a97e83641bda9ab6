package io.limiter.aop;

import org.jspecify.annotations.Nullable;

/**
 * A refusal on its way out, as a value. Spring calls an aspect by reflection, which wraps whatever it throws in an
 * exception with a full stack trace; that alone would take as long as the rest of a remembered refusal.
 */
record DeferredThrow(RuntimeException exception) {

    /** The result, unless it is a refusal. */
    static @Nullable Object thrown(@Nullable Object result) {
        if (result instanceof DeferredThrow refusal) {
            throw refusal.exception;
        }
        return result;
    }
}
