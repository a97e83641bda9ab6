package io.limiter;

import org.jspecify.annotations.Nullable;

/** A call has no usable key, cost or limit. Nothing was charged, and the limited method did not run. */
public final class InvalidCallException extends IllegalArgumentException {

    private static final long serialVersionUID = 1;

    public InvalidCallException(String limit, String problem) {
        this(limit, problem, null);
    }

    public InvalidCallException(String limit, String problem, @Nullable Throwable cause) {
        super("Limit '" + limit + "': " + problem, cause);
    }
}
