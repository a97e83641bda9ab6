package io.limiter.expression;

import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a limited call needs of the application's web stack. */
public interface WebStack {

    /** The request that the calling thread serves. */
    @Nullable
    Request current();

    /** The HTTP status that a handler's result carries, or 0 if it has none. */
    int statusOf(@Nullable Object result);

    /** What is wrong with its set-up, one sentence each. */
    Stream<String> faults();
}
