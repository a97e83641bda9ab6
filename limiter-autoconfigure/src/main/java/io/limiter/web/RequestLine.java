package io.limiter.web;

import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/**
 * What a request asks for, as it was sent.
 *
 * @param uri the whole path, with its context path
 * @param preflight whether it is a browser's CORS preflight
 */
public record RequestLine(
        String method,
        String uri,
        String contextPath,
        @Nullable String query,
        boolean preflight) {

    public RequestLine {
        method = method.toUpperCase(Locale.ROOT);
    }

    /** The first value of each parameter in the query string. A form's body is left for the handler to read. */
    Map<String, String> parameters() {
        Map<String, String> parameters = new HashMap<>();
        for (String pair : StringUtils.delimitedListToStringArray(query, "&")) {
            String[] parts = pair.split("=", 2);
            String name = decode(parts[0]);
            String value = parts.length == 1 ? "" : decode(parts[1]);
            if (name != null && value != null) {
                parameters.putIfAbsent(name, value);
            }
        }
        return parameters;
    }

    // Servers drop a parameter with a broken escape too, or refuse the request.
    private static @Nullable String decode(String text) {
        try {
            return URLDecoder.decode(text, StandardCharsets.UTF_8);
        } catch (IllegalArgumentException _) {
            // The text has a broken escape.
            return null;
        }
    }
}
