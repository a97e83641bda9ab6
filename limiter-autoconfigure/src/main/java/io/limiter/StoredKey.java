package io.limiter;

import java.util.regex.Pattern;

/**
 * A key in the form in which it is stored: escaped, and hashed if long. It may be passed wherever a key is asked for, so
 * {@code new StoredKey(decision.key())} names the counter of a decision.
 *
 * @param text the stored form
 */
public record StoredKey(String text) {

    private static final Pattern FORM = Pattern.compile("[\\w.:@/%!'(),-]{1,60}|#[\\w-]{43}");

    public StoredKey {
        if (!isValid(text)) {
            throw new IllegalArgumentException("The stored key is not in the form in which the limiter shows keys.");
        }
    }

    /** Whether this text has the form of a stored key. */
    public static boolean isValid(String text) {
        return FORM.matcher(text).matches();
    }

    @Override
    public String toString() {
        return text;
    }
}
