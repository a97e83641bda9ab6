package io.limiter.web.servlet;

import io.limiter.web.Problem;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Shows the application's error page for a refusal. The page is reached without the filters, since Spring Security would
 * send a caller who is not logged in from there to its login page, and the 429 would be lost.
 */
final class ErrorPages {

    private static final Log LOG = LogFactory.getLog(ErrorPages.class);
    private static final String PROBLEM = ErrorPages.class.getName();

    private ErrorPages() {}

    /** Notes that an error dispatch of this request, if one follows, is for this refusal. */
    static void expect(HttpServletRequest request, Problem problem) {
        request.setAttribute(PROBLEM, problem);
    }

    /** The refusal that this dispatch is to show, if it is such a one. */
    static @Nullable Problem expected(HttpServletRequest request) {
        return request.getDispatcherType() == DispatcherType.ERROR
                        && request.getAttribute(PROBLEM) instanceof Problem problem
                ? problem
                : null;
    }

    /** Serves the error dispatch. {@code page} leads to the error page. */
    static void show(HttpServletRequest request, HttpServletResponse response, Problem problem, FilterChain page)
            throws IOException {
        try {
            page.doFilter(request, new PageResponse(response, problem));
        } catch (ServletException | RuntimeException e) {
            LOG.debug("The error page failed, so the refusal is written as JSON", e);
            writeInstead(response, problem);
        }
    }

    private static void writeInstead(HttpServletResponse response, Problem problem) throws IOException {
        if (!response.isCommitted()) {
            ServletRefusals.clearBody(response);
            ServletRefusals.writeJson(response, problem);
        }
    }

    /** Keeps the refusal's status, also when the page is missing. */
    private static final class PageResponse extends HttpServletResponseWrapper {

        private final Problem problem;

        PageResponse(HttpServletResponse response, Problem problem) {
            super(response);
            this.problem = problem;
        }

        @Override
        public void setStatus(int status) {}

        @Override
        public void sendError(int status) throws IOException {
            writeInstead((HttpServletResponse) getResponse(), problem);
        }

        @Override
        public void sendError(int status, @Nullable String message) throws IOException {
            sendError(status);
        }

        @Override
        public void sendRedirect(String location) throws IOException {
            sendError(SC_FOUND);
        }
    }
}
