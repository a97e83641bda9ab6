package io.limiter.aop;

import static java.util.Objects.requireNonNull;

import io.limiter.InvalidLimitException;
import io.limiter.RateLimited;
import io.limiter.Window;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.DigestUtils;

/**
 * Names limits. The name is part of the Redis key, so limits share counters exactly when they share a name, and every
 * instance must arrive at the same names whatever order it meets the methods in.
 */
final class Naming {

    private static final int HASH_LENGTH = 6;
    private static final Pattern WORD_BREAK = Pattern.compile("(?<=[\\p{Ll}\\p{N}])(?=\\p{Lu})|[^\\p{L}\\p{N}]+");

    private final Map<String, String> nameByIdentity = new HashMap<>();
    private final Set<String> taken = new HashSet<>();

    /** Limits of one {@code identity} share; {@code suffix} is used if several identities want the {@code base}. */
    private record Wish(
            String base, String identity, @Nullable String suffix) {}

    /** The name of each limit, given its window if the annotation has one. */
    List<String> name(List<Annotated> limits, Function<Annotated, @Nullable Window> windows) {
        List<Wish> wishes =
                limits.stream().map(limit -> wish(limit, windows.apply(limit))).toList();
        wishes.stream().filter(wish -> wish.suffix == null).forEach(this::grantExplicit);
        Map<String, List<Wish>> rivals = wishes.stream()
                .filter(wish -> !nameByIdentity.containsKey(wish.identity))
                .distinct()
                .collect(Collectors.groupingBy(Wish::base, TreeMap::new, Collectors.toList()));
        rivals.forEach((base, rival) -> {
            boolean free = rival.size() == 1 && !taken.contains(base);
            for (Wish wish : rival) {
                String name = free ? base : base + "-" + wish.suffix;
                if (!taken.add(name)) {
                    name += "-" + hash(wish.identity);
                    taken.add(name);
                }
                nameByIdentity.put(wish.identity, name);
            }
        });
        return wishes.stream()
                .map(wish -> requireNonNull(nameByIdentity.get(wish.identity)))
                .toList();
    }

    private void grantExplicit(Wish wish) {
        if (nameByIdentity.putIfAbsent(wish.identity, wish.base) == null && !taken.add(wish.base)) {
            throw new InvalidLimitException(
                    "The name '" + wish.base + "' is the default name of another limit.", "Choose another name.");
        }
    }

    private static Wish wish(Annotated limit, @Nullable Window window) {
        RateLimited annotation = limit.annotation();
        if (!annotation.name().isEmpty()) {
            return new Wish(annotation.name(), "name " + annotation.name(), null);
        }
        if (limit.hasLiteralKey()) {
            String span = window == null ? "configured" : window.toString();
            return new Wish(annotation.key(), "key " + annotation.key() + " " + span, span);
        }
        Method method = limit.method();
        Class<?> owner = Annotated.owner(limit.type(), method);
        String words = WORD_BREAK
                .splitAsStream(ClassUtils.getShortName(owner).replaceFirst(".*\\.", "") + " " + method.getName())
                .filter(word -> !word.isEmpty())
                .collect(Collectors.joining("-"));
        String base = words.toLowerCase(Locale.ROOT) + (limit.position() == 1 ? "" : "-" + limit.position());
        String identity = "method " + owner.getName() + "." + method.getName()
                + Arrays.stream(method.getParameterTypes()).map(Class::getName).toList() + limit.position();
        return new Wish(base, identity, hash(identity));
    }

    private static String hash(String text) {
        return DigestUtils.md5DigestAsHex(text.getBytes(StandardCharsets.UTF_8)).substring(0, HASH_LENGTH);
    }
}
