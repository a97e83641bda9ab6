package io.limiter.web.servlet;

import io.limiter.web.ClientIpHeader;
import io.limiter.web.Origin;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds the {@link Origin} of a servlet request. */
public final class ServletOrigins {

    private ServletOrigins() {}

    /** Null for any other object. */
    public static @Nullable Origin originOf(Object request, ClientIpHeader header) {
        return request instanceof HttpServletRequest http ? of(http, header) : null;
    }

    // Spring's ForwardedHeaderFilter believes any client, so its wrapper is skipped.
    static Origin of(HttpServletRequest request, ClientIpHeader header) {
        if (request instanceof HttpServletRequestWrapper wrapper
                && wrapper.getRequest() instanceof HttpServletRequest inner) {
            return of(inner, header);
        }
        return Origin.of(request, request::getRemoteAddr, name -> valuesOf(request, name), header);
    }

    private static List<String> valuesOf(HttpServletRequest request, String name) {
        return request.getHeader(name) == null ? List.of() : Collections.list(request.getHeaders(name));
    }
}
