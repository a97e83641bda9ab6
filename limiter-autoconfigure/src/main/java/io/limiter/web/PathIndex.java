package io.limiter.web;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;
import org.springframework.util.StringUtils;

/**
 * Finds the few patterns that a path could match, however many there are. It is a tree of segments, in which any segment
 * with a wildcard or a variable is the same branch. Letter case is ignored.
 */
final class PathIndex<T> {

    private static final Pattern WILDCARD = Pattern.compile("[*?{]");

    /** A segment that may span several, or hold an escaped slash. */
    private static final Pattern OPEN_ENDED = Pattern.compile("^\\*\\*$|\\{\\*|\\\\$");

    private final List<T> values = new ArrayList<>();
    private final Map<String, PathIndex<T>> literals = new HashMap<>();
    private @Nullable PathIndex<T> wildcard;

    /** Files the value under the pattern's last literal segment. What follows that is left to the pattern itself. */
    void add(String pattern, T value) {
        PathIndex<T> node = this;
        PathIndex<T> lastLiteral = this;
        for (String segment : StringUtils.tokenizeToStringArray(pattern, "/", false, true)) {
            if (OPEN_ENDED.matcher(segment).find()) {
                break;
            }
            if (WILDCARD.matcher(segment).find()) {
                if (node.wildcard == null) {
                    node.wildcard = new PathIndex<>();
                }
                node = node.wildcard;
            } else {
                node = node.literals.computeIfAbsent(folded(segment), _ -> new PathIndex<>());
                lastLiteral = node;
            }
        }
        lastLiteral.values.add(value);
    }

    /** Hands over the value of every pattern that matches, and perhaps of some that do not. */
    void forEachCandidate(PathContainer path, Consumer<T> action) {
        visit(path.elements(), 0, action);
    }

    private void visit(List<PathContainer.Element> elements, int from, Consumer<T> action) {
        values.forEach(action);
        for (int i = from; i < elements.size(); i++) {
            if (elements.get(i) instanceof PathContainer.PathSegment segment) {
                PathIndex<T> literal = literals.isEmpty() ? null : literals.get(folded(segment.valueToMatch()));
                if (literal != null) {
                    literal.visit(elements, i + 1, action);
                }
                if (wildcard != null) {
                    wildcard.visit(elements, i + 1, action);
                }
                return;
            }
        }
    }

    private static String folded(String segment) {
        return segment.toLowerCase(Locale.ROOT);
    }
}
