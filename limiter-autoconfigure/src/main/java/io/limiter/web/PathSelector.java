package io.limiter.web;

import io.limiter.InvalidLimitException;
import io.limiter.limits.ConfiguredLimit;
import io.limiter.limits.Spelling;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import org.springframework.http.HttpMethod;
import org.springframework.http.server.PathContainer;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;
import org.springframework.web.util.pattern.PatternParseException;

/**
 * The requests that one limit applies to: its {@code paths}, {@code exclude-paths} and {@code methods}. In doubt a
 * request is counted, so paths ignore letter case, as an application's routing may, and exclusions do not.
 */
record PathSelector(List<PathPattern> paths, List<PathPattern> excluded, Set<String> methods) {

    private static final List<String> METHODS =
            Arrays.stream(HttpMethod.values()).map(HttpMethod::name).toList();
    private static final Pattern VARIABLE = Pattern.compile("(?<!\\\\[pP])\\{\\*?([\\p{L}_$][^:}]*)");

    /** A URL, a query string or a regular expression. Each would parse, and then match nothing. */
    private static final Pattern NO_PATH = Pattern.compile("://|\\?\\w+=|^\\^|\\$$|(^|/)\\(?\\.[*+]\\)?(/|$)");

    /** {@code prefix} is that of the limit's properties, for messages. A login guard with no paths has all. */
    static PathSelector of(ConfiguredLimit settings, String prefix) {
        List<String> paths = settings.paths().isEmpty() ? List.of("/**") : settings.paths();
        Set<String> methods = new HashSet<>();
        for (String typed : settings.methods()) {
            String method = typed.toUpperCase(Locale.ROOT);
            if (!METHODS.contains(method)) {
                throw new InvalidLimitException(
                        prefix + ".methods: '" + typed + "' is not an HTTP method.",
                        Spelling.suggest(typed, METHODS) + " Leave methods out to limit all.");
            }
            methods.addAll(method.equals("GET") ? List.of("GET", "HEAD") : List.of(method));
        }
        return new PathSelector(
                parse(paths, false, prefix + ".paths"),
                parse(settings.excludePaths(), true, prefix + ".exclude-paths"),
                methods);
    }

    /** The pattern, with each regular expression also matching a template's variable, such as <code>{id}</code>. */
    static PathPattern forTemplates(PathPattern pattern) {
        PathPatternParser parser = new PathPatternParser();
        parser.setCaseSensitive(false);
        return parser.parse(pattern.getPatternString().replaceAll("\\{[^:{}/]+:", "$0\\\\x7B.+\\\\x7D|"));
    }

    /** The names that the patterns capture. */
    List<String> variables() {
        return paths.stream()
                .flatMap(path -> VARIABLE.matcher(path.getPatternString()).results())
                .map(found -> found.group(1))
                .toList();
    }

    boolean covers(String method) {
        return methods.isEmpty() || methods.contains(method);
    }

    boolean excludes(PathContainer path) {
        for (PathPattern pattern : excluded) {
            if (pattern.matches(path)) {
                return true;
            }
        }
        return false;
    }

    private static List<PathPattern> parse(List<String> patterns, boolean caseSensitive, String property) {
        PathPatternParser parser = new PathPatternParser();
        parser.setCaseSensitive(caseSensitive);
        return patterns.stream()
                .map(pattern -> parse(pattern, parser, property))
                .toList();
    }

    private static PathPattern parse(String pattern, PathPatternParser parser, String property) {
        String problem = property + ": '" + pattern + "' is not a path pattern.";
        String remedy = "Write it as in @RequestMapping, such as /api/** or /users/{id}.";
        if (NO_PATH.matcher(pattern).find()) {
            throw new InvalidLimitException(problem, remedy);
        }
        try {
            return parser.parse(parser.initFullPathPattern(pattern));
        } catch (PatternParseException | PatternSyntaxException e) {
            throw new InvalidLimitException(problem + " " + e.getMessage() + ".", remedy);
        }
    }
}
