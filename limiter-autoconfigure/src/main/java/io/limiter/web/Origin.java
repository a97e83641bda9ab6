package io.limiter.web;

import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Where a request came from, before anything believed its headers.
 *
 * @param peer finds the address of the socket's other end
 * @param forwarded the values of the {@link ClientIpHeader}, as they arrived
 * @param header the name of that header if it has values, or else of any other forwarding header that came
 */
public record Origin(
        Supplier<String> peer,
        List<String> forwarded,
        @Nullable String header) {

    /**
     * The origin of a server's own request.
     *
     * @param reportedPeer the server's word for the peer, which is used only where a client cannot have chosen it
     * @param headers gives the values of a header
     */
    public static Origin of(
            Object nativeRequest,
            Supplier<String> reportedPeer,
            Function<String, List<String>> headers,
            ClientIpHeader wanted) {
        Origin noted = nativeRequest.getClass().getName().startsWith("org.apache.catalina.")
                ? OriginValve.noted(nativeRequest)
                : null;
        if (noted != null) {
            return noted;
        }
        List<String> forwarded = headers.apply(wanted.name());
        return new Origin(
                () -> SocketPeers.of(nativeRequest, reportedPeer),
                forwarded,
                forwarded.isEmpty() ? ClientIpHeader.anyIn(headers) : wanted.name());
    }
}
