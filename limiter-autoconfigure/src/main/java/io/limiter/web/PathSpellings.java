package io.limiter.web;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.springframework.http.server.PathContainer;

/**
 * The paths that a request may be routed by. Spring's handlers see the path as it was sent, apart from escapes and
 * {@code ;} parameters. Servlets, Jersey and Ant-style matching also skip empty segments and a final slash, and resolve
 * dot segments. A limit must hold for both.
 */
final class PathSpellings {

    private static final Pattern PARAMETERS = Pattern.compile(";[^/]*");
    private static final Pattern SEPARATOR = Pattern.compile("[/\\\\]");
    private static final PathContainer.Options DECODED = PathContainer.Options.create('/', false);

    private PathSpellings() {}

    /** The spellings of a request's path within its application. The last is the normal form. */
    static List<PathContainer> of(String uri, String contextPath) {
        String sent = uri.startsWith(contextPath) ? uri.substring(contextPath.length()) : uri;
        if (isNormal(uri) && sent.startsWith("/")) {
            return List.of(PathContainer.parsePath(sent, DECODED));
        }
        // Dot segments may leave the context path and enter it again.
        String normal =
                segments(uri).stream().skip(segments(contextPath).size()).collect(Collectors.joining("/", "/", ""));
        return List.of(parse(sent), PathContainer.parsePath(normal, DECODED));
    }

    private static Deque<String> segments(String path) {
        Deque<String> segments = new ArrayDeque<>();
        for (PathContainer.Element element : parse(path).elements()) {
            if (element instanceof PathContainer.PathSegment segment) {
                SEPARATOR.splitAsStream(segment.valueToMatch()).forEach(part -> {
                    if (part.equals("..")) {
                        segments.pollLast();
                    } else if (!part.isEmpty() && !part.equals(".")) {
                        segments.add(part);
                    }
                });
            }
        }
        return segments;
    }

    private static boolean isNormal(String path) {
        char previous = 0;
        for (int i = 0; i < path.length(); i++) {
            char c = path.charAt(i);
            if (c == '%' || c == ';' || c == '\\' || (previous == '/' && (c == '/' || c == '.'))) {
                return false;
            }
            previous = c;
        }
        return path.startsWith("/") && (previous != '/' || path.length() == 1);
    }

    private static PathContainer parse(String sent) {
        String path = PARAMETERS.matcher(sent).replaceAll("");
        try {
            return PathContainer.parsePath(path);
        } catch (IllegalArgumentException _) {
            // The path has a broken escape.
            return PathContainer.parsePath(path, DECODED);
        }
    }
}
