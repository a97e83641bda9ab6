package io.limiter.limits;

import java.util.Locale;
import org.springframework.util.StringUtils;

/** Compares the names of limits, strategies and plans as people type them. */
public final class Names {

    private static final String SEPARATORS = "-_.:/ \t\n\013\f\r";

    private Names() {}

    /** The same text for {@code token-bucket}, {@code TOKEN_BUCKET} and {@code tokenBucket}. */
    public static String relaxed(String name) {
        return StringUtils.deleteAny(name, SEPARATORS).toLowerCase(Locale.ROOT);
    }
}
