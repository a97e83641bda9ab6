package io.limiter.web;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** The header in which proxies name the client: {@code Forwarded}, or one that lists one address or more. */
public record ClientIpHeader(String name) {

    private static final String FORWARDED = "Forwarded";
    private static final List<String> WELL_KNOWN =
            List.of("X-Forwarded-For", FORWARDED, "X-Real-IP", "CF-Connecting-IP", "True-Client-IP");
    private static final Pattern OBFUSCATED_PORT = Pattern.compile(":_[\\w.-]*$");

    /** The first well-known forwarding header that a request has, or null. */
    static @Nullable String anyIn(Function<String, List<String>> headers) {
        for (String known : WELL_KNOWN) {
            if (!headers.apply(known).isEmpty()) {
                return known;
            }
        }
        return null;
    }

    /** The hops that this header's values name, the nearest first. */
    List<String> hops(List<String> values) {
        List<String> entries = splitBackwards(String.join(",", values), ',');
        return name.equalsIgnoreCase(FORWARDED)
                ? entries.stream().map(ClientIpHeader::forParameter).toList()
                : entries;
    }

    private static String forParameter(String element) {
        for (String pair : splitBackwards(element, ';')) {
            if (StringUtils.startsWithIgnoreCase(pair, "for=")) {
                String node = StringUtils.deleteAny(pair.substring("for=".length()), "\"");
                return node.length() > AddressRanges.LONGEST_ADDRESS
                        ? ""
                        : OBFUSCATED_PORT.matcher(node).replaceFirst("");
            }
        }
        return "";
    }

    // From the right, so that a quote that the client left open cannot swallow what a proxy has appended.
    private static List<String> splitBackwards(String text, char separator) {
        List<String> parts = new ArrayList<>();
        boolean quoted = false;
        int end = text.length();
        for (int i = end - 1; i >= -1; i--) {
            if (i < 0 || (text.charAt(i) == separator && !quoted)) {
                String part = text.substring(i + 1, end).strip();
                if (!part.isEmpty()) {
                    parts.add(part);
                }
                end = i;
            } else if (text.charAt(i) == '"') {
                quoted = !quoted || (i > 0 && text.charAt(i - 1) == '\\');
            }
        }
        return parts;
    }
}
