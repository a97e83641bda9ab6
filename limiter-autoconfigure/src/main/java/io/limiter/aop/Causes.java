package io.limiter.aop;

import java.util.Objects;
import java.util.stream.Stream;

/** Retries, caches and futures wrap the exceptions that pass through them. */
final class Causes {

    /** A chain of causes may be a circle. */
    private static final int DEEPEST = 32;

    private Causes() {}

    /** The failure, and then its causes. */
    static Stream<Throwable> of(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause).limit(DEEPEST);
    }
}
