package io.limiter;

/** A call was turned away because its counter was out of reach. Over HTTP this is a 503. It has no stack trace. */
public final class RateLimiterUnavailableException extends RuntimeException {

    private static final long serialVersionUID = 1;

    public RateLimiterUnavailableException(String limit, Throwable cause) {
        super("Limit '" + limit + "' cannot be checked: " + cause.getMessage(), cause, true, false);
    }
}
