package io.limiter.web.servlet;

import static java.util.Objects.requireNonNull;

import io.limiter.expression.Request;
import io.limiter.web.ClientAddresses;
import io.limiter.web.CountHeaders;
import io.limiter.web.HttpWeb;
import io.limiter.web.Problem;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.http.HttpStatusCode;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** The limiter's way to the requests of a servlet application. */
public final class ServletWeb extends HttpWeb {

    static final boolean MVC_PRESENT = isPresent("org.springframework.web.servlet.DispatcherServlet");
    private static final boolean JERSEY_PRESENT = isPresent("org.glassfish.jersey.server.ResourceConfig");

    private final @Nullable Mvc mvc;
    private final ServletRefusals refusals;

    public ServletWeb(ClientAddresses addresses, CountHeaders headers, ApplicationContext context) {
        super(addresses, headers, context);
        this.mvc = MVC_PRESENT ? new Mvc(context, ownHandlers()) : null;
        this.refusals = new ServletRefusals(this, context);
    }

    @Override
    public @Nullable Request current() {
        ServletRequestAttributes dispatch = DispatchFilter.current();
        ServletRequestAttributes bound =
                RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes spring ? spring : null;
        if (dispatch != null) {
            return new ServletCall(this, bound != null ? bound : dispatch);
        }
        if (bound == null) {
            return super.current();
        }
        return isCopy(bound) ? new CopiedCall(this, bound) : new ServletCall(this, bound);
    }

    /** The request, for a filter. */
    public Request request(HttpServletRequest request, HttpServletResponse response) {
        return callOf(request, response);
    }

    /** Answers a request that a filter turns away with one of the limiter's exceptions. */
    public void refuse(HttpServletRequest request, HttpServletResponse response, RuntimeException refusal)
            throws IOException {
        refusals.answer(request, response, null, requireNonNull(Problem.of(refusal)));
    }

    @Override
    public int statusOf(@Nullable Object result) {
        HttpStatusCode status = MVC_PRESENT ? Mvc.statusOf(result) : null;
        if (status == null && JERSEY_PRESENT) {
            status = JerseyRefusals.statusOf(result);
        }
        return status != null ? status.value() : super.statusOf(result);
    }

    ServletCall callOf(HttpServletRequest request, HttpServletResponse response) {
        return new ServletCall(this, new ServletRequestAttributes(request, response));
    }

    ServletRefusals refusals() {
        return refusals;
    }

    @Nullable
    Mvc mvc() {
        return mvc;
    }

    // Outside a dispatch, a request is still the thread's own in MVC's asynchronous tasks, and in a test with no
    // filters.
    private static boolean isCopy(ServletRequestAttributes bound) {
        try {
            return bound.getAttribute(DispatchFilter.SEEN, RequestAttributes.SCOPE_REQUEST) != null
                    && !bound.getRequest().isAsyncStarted();
        } catch (RuntimeException _) {
            // The dispatch is over.
            return true;
        }
    }
}
