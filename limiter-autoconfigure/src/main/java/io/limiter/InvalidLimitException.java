package io.limiter;

/** A mistake in an annotation or a setting. It stops startup, or rejects a live change. */
public final class InvalidLimitException extends IllegalArgumentException {

    private static final long serialVersionUID = 1;

    private final String problem;
    private final String remedy;

    public InvalidLimitException(String problem, String remedy) {
        super(problem + " " + remedy);
        this.problem = problem;
        this.remedy = remedy;
    }

    /** The same mistake, with the method or property where it was found. */
    public InvalidLimitException at(String place) {
        return new InvalidLimitException(place + ": " + problem, remedy);
    }

    /** What is wrong, and where. */
    public String problem() {
        return problem;
    }

    /** What to do about it. */
    public String remedy() {
        return remedy;
    }
}
