package io.limiter.web;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a request came from, before anything believed its headers.
 *
 * @param peer the address of the socket's other end
 * @param forwardedFor the values of {@code X-Forwarded-For}, as they arrived
 */
public record Origin(String peer, List<String> forwardedFor) {

    /** What {@link OriginValve} noted of a server's own request, or null if it noted nothing. */
    public static @Nullable Origin noted(Object nativeRequest) {
        return nativeRequest.getClass().getName().startsWith("org.apache.catalina.")
                ? OriginValve.noted(nativeRequest)
                : null;
    }
}
