package io.limiter.observe;

import io.limiter.ClientIpResolver;
import io.limiter.Decision;
import io.limiter.RateLimiter;
import io.limiter.StoredKey;
import io.limiter.limits.Keys;
import io.limiter.limits.LimitRegistry;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the key that an operator means. Text may be the key itself, its parts in brackets, an address in any spelling,
 * or a stored form that was copied from a listing. The first reading that is in use wins.
 */
final class KeyFinder {

    /** Text that is more likely the stored form of a long or many-part key than a key of its own. */
    private static final Pattern HASH_OR_LIST = Pattern.compile("#.*|([A-Z]\\w*)?\\(.*\\)");

    /** Parts as an operator types them, with none of the escapes and marks of a stored form. */
    private static final Pattern PARTS = Pattern.compile("\\((?=.*,)(?!.*'')([^()%!]+)\\)");

    private final LimitRegistry limits;
    private final RateLimiter limiter;
    private final @Nullable ClientIpResolver addresses;

    KeyFinder(LimitRegistry limits, RateLimiter limiter, @Nullable ClientIpResolver addresses) {
        this.limits = limits;
        this.limiter = limiter;
        this.addresses = addresses;
    }

    /** Null if neither parameter is given. {@code key} is one text, or a list of them. It may ask Redis. */
    @Nullable
    StoredKey find(String limit, @Nullable Object key, @Nullable String storedKey) {
        if (key != null && storedKey != null) {
            throw new IllegalArgumentException("Give key or storedKey, not both.");
        }
        if (key == null) {
            return storedKey == null ? null : new StoredKey(storedKey);
        }
        Object typed = inParts(key);
        Object asClientIp = addresses == null ? typed : respell(typed, addresses::keyOf);
        Object asClientAddress = addresses == null ? typed : respell(typed, addresses::addressOf);
        Object asStored = key instanceof String text && StoredKey.isValid(text) ? new StoredKey(text) : key;
        List<StoredKey> readings = Stream.of(key, typed, asClientAddress, asClientIp, asStored)
                .map(KeyFinder::stored)
                .distinct()
                .toList();
        if (readings.size() == 1) {
            return readings.getFirst();
        }
        boolean looksStored = !(typed instanceof List)
                && asStored instanceof StoredKey stored
                && HASH_OR_LIST.matcher(stored.text()).matches();
        return first(readings, reading -> limits.overrides().find(limit, reading.text()) != null)
                .or(() -> first(readings, reading -> isCounted(limit, reading)))
                .orElseGet(() -> stored(looksStored ? asStored : asClientIp));
    }

    private boolean isCounted(String limit, StoredKey key) {
        Decision state = limiter.peek(limit, key);
        return state.max() > 0
                && state.remaining() < Objects.requireNonNullElse(state.limit().burst(), state.max());
    }

    private static Optional<StoredKey> first(List<StoredKey> readings, Predicate<StoredKey> test) {
        return readings.stream().filter(test).findFirst();
    }

    private static Object inParts(Object key) {
        Matcher parts = PARTS.matcher(key.toString());
        return parts.matches()
                ? Stream.of(parts.group(1).split(",", -1)).map(String::strip).toList()
                : key;
    }

    private static Object respell(Object key, Function<String, @Nullable String> spelling) {
        return key instanceof List<?> parts
                ? parts.stream().map(part -> respell(part, spelling)).toList()
                : Objects.requireNonNullElse(spelling.apply(key.toString()), key);
    }

    private static StoredKey stored(Object key) {
        return new StoredKey(Keys.encode(key));
    }
}
