package io.limiter.limits;

import io.limiter.StoredKey;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.Principal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Collection;
import java.util.Collections;
import java.util.Date;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ObjectUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Writes a key value as short, safe text, such that different values get different text. The result is part of the
 * stored format.
 *
 * <p>Scalars keep only {@code A-Za-z0-9._:@/-}; the rest is escaped. That leaves {@code ! ' ( , ) #} free to mark absent and empty
 * values, lists and hashes, so no text can pose as one of those.
 */
public final class Keys {

    /** The key of calls that have none. */
    static final String NONE = "!";

    private static final int LONGEST_UNHASHED = 60;
    private static final int LONGEST_INPUT = 8 * 1024 * 1024;
    private static final int DEEPEST = 8;
    private static final HexFormat HEX = HexFormat.of().withUpperCase();
    private static final Pattern ESCAPE = Pattern.compile("%(?:u(\\p{XDigit}{4})|(\\p{XDigit}{2}))");
    private static final Pattern INVISIBLE = Pattern.compile("\\p{C}|^\\p{Z}|\\p{Z}$");
    private static final ClassValue<List<Method>> ACCESSORS = new ClassValue<>() {
        @Override
        protected List<Method> computeValue(Class<?> type) {
            List<Method> accessors = Arrays.stream(type.getRecordComponents())
                    .map(RecordComponent::getAccessor)
                    .toList();
            accessors.forEach(ReflectionUtils::makeAccessible);
            return accessors;
        }
    };

    private Keys() {}

    /** Throws {@link IllegalArgumentException} for a value that cannot be a key. */
    public static String encode(@Nullable Object value) {
        if (value instanceof String text && text.length() <= LONGEST_UNHASHED && isPlain(text)) {
            return text.isEmpty() ? NONE : text;
        }
        if (value instanceof StoredKey stored) {
            return stored.text();
        }
        Output out = new Output(LONGEST_UNHASHED);
        write(value, 0, out);
        return out.finish();
    }

    /** The text that a stored key was made from. A list, a hash or text with invisible characters stays as it is. */
    public static String decode(String stored) {
        String text = ESCAPE.matcher(stored).replaceAll(escape -> {
            int unit = HexFormat.fromHexDigits(escape.group(escape.group(1) != null ? 1 : 2));
            return Matcher.quoteReplacement(String.valueOf((char) unit));
        });
        return encode(text).equals(stored) && !INVISIBLE.matcher(text).find() ? text : stored;
    }

    /** Any text, such as a user's name, in a form that is safe in a log. It is never hashed. */
    public static String escape(String text) {
        Output out = new Output(Integer.MAX_VALUE);
        out.escape(text);
        return out.finish();
    }

    public static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void write(@Nullable Object value, int depth, Output out) {
        if (value == null || (depth == 0 && value instanceof String text && text.isBlank())) {
            out.mark(NONE);
        } else if (value instanceof String text) {
            out.mark(text.isEmpty() ? "''" : "");
            out.escape(text);
        } else if (depth > DEEPEST) {
            throw new IllegalArgumentException("it is nested more than " + DEEPEST + " deep");
        } else if (value instanceof Optional<?> optional) {
            write(optional.orElse(null), depth, out);
        } else if (value instanceof Principal principal) {
            write(principal.getName(), depth, out);
        } else if (value instanceof Set<?> parts) {
            out.mark(sorted(parts, depth));
        } else if (value instanceof Collection<?> parts) {
            list(parts, depth, out);
        } else if (value.getClass().isArray()) {
            list(Arrays.asList(ObjectUtils.toObjectArray(value)), depth, out);
        } else if (value instanceof Record record) {
            out.escape(record.getClass().getSimpleName());
            list(components(record), depth, out);
        } else {
            write(scalar(value), depth, out);
        }
    }

    private static void list(Collection<?> parts, int depth, Output out) {
        String separator = "";
        out.mark("(");
        for (Object part : parts) {
            out.mark(separator);
            write(part, depth + 1, out);
            separator = ",";
        }
        out.mark(")");
    }

    // The parts are sorted as they are written, so a set is the one value whose whole text has to be held.
    private static String sorted(Set<?> parts, int depth) {
        List<String> written = new ArrayList<>();
        long length = 0;
        for (Object part : parts) {
            Output out = new Output(Integer.MAX_VALUE);
            write(part, depth + 1, out);
            length += out.text.length() + 1;
            checkLength(length);
            written.add(out.finish());
        }
        Collections.sort(written);
        return "(" + String.join(",", written) + ")";
    }

    private static List<@Nullable Object> components(Record record) {
        List<@Nullable Object> values = new ArrayList<>();
        for (Method accessor : ACCESSORS.get(record.getClass())) {
            values.add(ReflectionUtils.invokeMethod(accessor, record));
        }
        return values;
    }

    private static String scalar(Object value) {
        if (value instanceof Number || value instanceof UUID || value instanceof CharSequence) {
            return value.toString();
        }
        if (value instanceof Enum<?> constant) {
            return constant.name();
        }
        if (value instanceof Date date) {
            return instantOf(date);
        }
        if (value instanceof Map) {
            throw new IllegalArgumentException("a map is no key; use one of its entries, or a list");
        }
        String text = value.toString();
        if (text.contains(value.getClass().getName() + "@" + Integer.toHexString(value.hashCode()))) {
            throw new IllegalArgumentException(
                    "a " + value.getClass().getName() + " has no value of its own; use its id, or a record");
        }
        return text;
    }

    // Date.toString drops milliseconds and depends on the zone; toInstant throws for java.sql.Date.
    @SuppressWarnings("JavaUtilDate")
    private static String instantOf(Date date) {
        return Instant.ofEpochMilli(date.getTime()).toString();
    }

    private static boolean isPlain(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (!isPlain(text.charAt(i))) {
                return false;
            }
        }
        return true;
    }

    private static boolean isPlain(char c) {
        return (c >= 'a' && c <= 'z') || (c >= '-' && c <= ':') || (c >= '@' && c <= 'Z') || c == '_';
    }

    private static void checkLength(long length) {
        if (length > LONGEST_INPUT) {
            throw new IllegalArgumentException("it is longer than " + LONGEST_INPUT + " characters");
        }
    }

    /** The written text. Once it is too long to be stored as it is, it streams into its hash. */
    private static final class Output {

        private final StringBuilder text = new StringBuilder();
        private final int longestUnhashed;
        private @Nullable MessageDigest digest;
        private long input;

        Output(int longestUnhashed) {
            this.longestUnhashed = longestUnhashed;
        }

        void mark(String written) {
            count(written);
            for (int i = 0; i < written.length(); i++) {
                put(written.charAt(i));
            }
        }

        // Escapes UTF-16 units rather than UTF-8 bytes, which would turn every unpaired surrogate into the same "?".
        void escape(String raw) {
            count(raw);
            for (int i = 0; i < raw.length(); i++) {
                char c = raw.charAt(i);
                if (isPlain(c)) {
                    put(c);
                    continue;
                }
                put('%');
                if (c >= 0x80) {
                    put('u');
                    put(HEX.toHighHexDigit(c >> 8));
                    put(HEX.toLowHexDigit(c >> 8));
                }
                put(HEX.toHighHexDigit(c));
                put(HEX.toLowHexDigit(c));
            }
        }

        String finish() {
            return digest == null
                    ? text.toString()
                    : "#" + Base64.getUrlEncoder().withoutPadding().encodeToString(digest.digest());
        }

        private void count(String piece) {
            input += piece.length();
            checkLength(input);
        }

        private void put(char c) {
            if (digest != null) {
                digest.update((byte) c);
                return;
            }
            checkLength(text.append(c).length());
            if (text.length() > longestUnhashed) {
                digest = sha256();
                digest.update(text.toString().getBytes(StandardCharsets.US_ASCII));
            }
        }
    }
}
