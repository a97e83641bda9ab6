package io.limiter.engine;

import java.util.Locale;
import java.util.regex.Pattern;

/** Compares the names of limits, strategies and plans as people type them. */
public final class Names {

    private static final Pattern SEPARATORS = Pattern.compile("[-_.:/\\s]");

    private Names() {}

    /** The same text for {@code token-bucket}, {@code TOKEN_BUCKET} and {@code tokenBucket}. */
    public static String relaxed(String name) {
        return SEPARATORS.matcher(name).replaceAll("").toLowerCase(Locale.ROOT);
    }
}
