package io.limiter.observe;

import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.web.annotation.EndpointWebExtension;
import org.springframework.security.web.csrf.CsrfToken;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;

/** Serves the console at the endpoint's address in a servlet application. */
@EndpointWebExtension(endpoint = RateLimitsEndpoint.class)
public final class ServletConsole {

    /** By name, since Spring Security may be absent. */
    private static final String CSRF_TOKEN = "org.springframework.security.web.csrf.CsrfToken";

    private final ConsolePage page;

    public ServletConsole(ConsolePage page) {
        this.page = page;
    }

    @ReadOperation(produces = ConsolePage.HTML)
    public String console() {
        RequestAttributes request = RequestContextHolder.getRequestAttributes();
        Object found = request == null ? null : request.getAttribute(CSRF_TOKEN, RequestAttributes.SCOPE_REQUEST);
        return found != null && page.isWritable() && found instanceof CsrfToken token
                ? page.render(token.getHeaderName(), token.getToken())
                : page.render();
    }
}
