package io.limiter.limits;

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
    public static final String NONE = "!";

    private static final int LONGEST_UNHASHED = 60;
    private static final int LONGEST_INPUT = 8 * 1024 * 1024;
    private static final int DEEPEST = 8;
    private static final HexFormat HEX = HexFormat.of().withUpperCase();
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
        String text = write(value, 0);
        return text.length() <= LONGEST_UNHASHED ? text : "#" + sha256(text);
    }

    private static String write(@Nullable Object value, int depth) {
        if (value instanceof String text) {
            if (depth == 0 && text.isBlank()) {
                return NONE;
            }
            return text.isEmpty() ? "''" : escape(text);
        }
        if (value == null) {
            return NONE;
        }
        if (depth > DEEPEST) {
            throw new IllegalArgumentException("it is nested more than " + DEEPEST + " deep");
        }
        if (value instanceof Optional<?> optional) {
            return write(optional.orElse(null), depth);
        }
        if (value instanceof Principal principal) {
            return write(principal.getName(), depth);
        }
        if (value instanceof Collection<?> parts) {
            return list(parts, depth);
        }
        if (value.getClass().isArray()) {
            return list(Arrays.asList(ObjectUtils.toObjectArray(value)), depth);
        }
        if (value instanceof Record record) {
            return escape(record.getClass().getSimpleName()) + list(components(record), depth);
        }
        return write(scalar(value), depth);
    }

    private static String list(Collection<?> parts, int depth) {
        List<String> written = new ArrayList<>(parts.size());
        long length = 0;
        for (Object part : parts) {
            String text = write(part, depth + 1);
            length += text.length() + 1;
            checkLength(length);
            written.add(text);
        }
        if (parts instanceof Set) {
            Collections.sort(written);
        }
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

    // Escapes UTF-16 units rather than UTF-8 bytes, which would turn every unpaired surrogate into the same "?".
    private static String escape(String text) {
        checkLength(text.length());
        int plain = 0;
        while (plain < text.length() && isPlain(text.charAt(plain))) {
            plain++;
        }
        if (plain == text.length()) {
            return text;
        }
        StringBuilder escaped = new StringBuilder(text.length() + 16).append(text, 0, plain);
        for (int i = plain; i < text.length(); i++) {
            char c = text.charAt(i);
            if (isPlain(c)) {
                escaped.append(c);
            } else if (c < 0x80) {
                HEX.toHexDigits(escaped.append('%'), (byte) c);
            } else {
                escaped.append("%u").append(HEX.toHexDigits(c));
            }
        }
        return escaped.toString();
    }

    private static boolean isPlain(char c) {
        return (c >= 'a' && c <= 'z') || (c >= '-' && c <= ':') || (c >= '@' && c <= 'Z') || c == '_';
    }

    private static void checkLength(long length) {
        if (length > LONGEST_INPUT) {
            throw new IllegalArgumentException("it is longer than " + LONGEST_INPUT + " characters");
        }
    }

    private static String sha256(String text) {
        try {
            byte[] digest = MessageDigest.getInstance("SHA-256").digest(text.getBytes(StandardCharsets.US_ASCII));
            return Base64.getUrlEncoder().withoutPadding().encodeToString(digest);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
