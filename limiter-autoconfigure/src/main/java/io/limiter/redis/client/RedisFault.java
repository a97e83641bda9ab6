package io.limiter.redis.client;

import java.util.concurrent.CompletionException;
import org.springframework.core.NestedExceptionUtils;

/** Redis gave no usable answer. One instance may fail many calls, so it has no stack trace. */
final class RedisFault extends RuntimeException {

    private static final long serialVersionUID = 1;

    RedisFault(String message) {
        super(message, null, false, false);
    }

    /** Keeps the outermost and the innermost message: one says what was tried, the other what Redis said. */
    static RedisFault of(Throwable failure) {
        Throwable outer =
                failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
        if (outer instanceof RedisFault fault) {
            return fault;
        }
        Throwable inner = NestedExceptionUtils.getMostSpecificCause(outer);
        return new RedisFault(inner.equals(outer) ? outer.toString() : outer.getMessage() + ": " + inner);
    }

    boolean isRefusedLogin() {
        return Fault.isRefusedLogin(reason());
    }

    String reason() {
        return String.valueOf(getMessage());
    }
}
