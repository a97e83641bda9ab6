package io.limiter.web.servlet;

import static java.util.Objects.requireNonNull;

import io.limiter.engine.DefaultAcquisition;
import io.limiter.expression.Request;
import io.limiter.web.LimitedRequest;
import io.limiter.web.PathLimits;
import io.limiter.web.PathLimits.Stage;
import io.limiter.web.RequestLine;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.RequestDispatcher;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.function.Supplier;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.cors.CorsUtils;

/** Enforces the path limits of one stage, whatever servlet serves the request. */
public final class PathLimitFilter implements Filter {

    private final Stage stage;
    private final Supplier<PathLimits> limits;
    private final Supplier<ServletWeb> web;

    /** The server makes its filters before other beans, so these are looked up at the first request. */
    public PathLimitFilter(Stage stage, Supplier<PathLimits> limits, Supplier<ServletWeb> web) {
        this.stage = stage;
        this.limits = limits;
        this.web = web;
    }

    /** What the request of this thread asks for. Under {@code @EnableWebMvc}, Spring binds none during its filters. */
    public static RequestLine currentLine() {
        ServletRequestAttributes dispatch =
                RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes bound
                        ? bound
                        : DispatchFilter.current();
        return lineOf(
                requireNonNull(dispatch, "No request is bound to this thread").getRequest());
    }

    private static RequestLine lineOf(HttpServletRequest request) {
        return new RequestLine(
                request.getMethod(),
                request.getRequestURI(),
                request.getContextPath(),
                request.getQueryString(),
                CorsUtils.isPreFlightRequest(request));
    }

    @Override
    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        if (request.getDispatcherType() == DispatcherType.ASYNC) {
            ResponseEnd.resume(request, response, chain);
            return;
        }
        PathLimits inForce = limits.get();
        // An error page may forward to its view.
        if (inForce.uses(stage)
                && request instanceof HttpServletRequest http
                && http.getAttribute(RequestDispatcher.ERROR_STATUS_CODE) == null) {
            LimitedRequest limited = inForce.match(stage, lineOf(http), attribute -> mark(http, attribute));
            if (limited != null) {
                limit(limited, http, (HttpServletResponse) response, chain);
                return;
            }
        }
        chain.doFilter(request, response);
    }

    private void limit(
            LimitedRequest limited, HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        Request served = web.get().request(request, response);
        DefaultAcquisition acquisition = limited.acquire(served);
        RuntimeException refusal = limited.refusal(acquisition, served);
        if (refusal != null) {
            web.get().refuse(request, response, refusal);
        } else if (acquisition.awaitsOutcome()) {
            ResponseEnd.serve(acquisition, request, response, chain);
        } else {
            chain.doFilter(request, response);
        }
    }

    private static boolean mark(HttpServletRequest request, String attribute) {
        boolean first = request.getAttribute(attribute) == null;
        request.setAttribute(attribute, true);
        return first;
    }
}
