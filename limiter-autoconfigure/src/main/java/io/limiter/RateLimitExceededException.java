package io.limiter;

/** A limit refused a call. Over HTTP this is a 429. Refusals are routine, so it has no stack trace. */
public final class RateLimitExceededException extends RuntimeException {

    private static final long serialVersionUID = 1;

    private final transient Decision decision;

    public RateLimitExceededException(Decision decision, String message) {
        super(message, null, true, false);
        this.decision = decision;
    }

    /** The refusal. Where several limits refused, the one with the longest wait. */
    public Decision decision() {
        return decision;
    }
}
