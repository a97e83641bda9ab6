package io.limiter.web.servlet;

import io.limiter.web.Problem;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import org.springframework.web.context.request.ServletRequestAttributes;

/** The first filter. It tells a request's own thread from others, and gives the request to filters ahead of Spring's. */
public final class DispatchFilter implements Filter {

    /** The attribute of a request that has passed this filter. */
    static final String SEEN = DispatchFilter.class.getName();

    private static final ThreadLocal<@Nullable ServletRequestAttributes> DISPATCH = new ThreadLocal<>();

    private final RefusalFilter refusals;

    public DispatchFilter(ServletWeb web) {
        this.refusals = new RefusalFilter(web);
    }

    /** The dispatch that the container is running on this thread. */
    static @Nullable ServletRequestAttributes current() {
        return DISPATCH.get();
    }

    @Override
    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        HttpServletRequest httpRequest = (HttpServletRequest) request;
        HttpServletResponse httpResponse = (HttpServletResponse) response;
        ServletRequestAttributes outer = DISPATCH.get();
        ServletRequestAttributes dispatch = new ServletRequestAttributes(httpRequest, httpResponse);
        request.setAttribute(SEEN, true);
        DISPATCH.set(dispatch);
        try {
            Problem refusal = ErrorPages.expected(httpRequest);
            if (refusal == null) {
                refusals.doFilter(request, response, chain);
            } else {
                Mvc mvc = refusals.web().mvc();
                FilterChain direct = mvc == null ? null : mvc.servletOf(httpRequest);
                ErrorPages.show(httpRequest, httpResponse, refusal, direct != null ? direct : chain);
            }
        } finally {
            DISPATCH.set(outer);
            dispatch.requestCompleted();
        }
    }
}
