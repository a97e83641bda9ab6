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
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatusCode;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.function.ServerResponse;
import org.springframework.web.servlet.view.FragmentsRendering;

/** Finds the request that Spring has bound to the calling thread. */
public final class ServletWeb extends HttpWeb {

    public ServletWeb(ClientAddresses addresses, CountHeaders headers) {
        super(addresses, headers);
    }

    @Override
    public @Nullable Request current() {
        return RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes bound
                ? new ServletCall(this, bound)
                : null;
    }

    /** The request, for a filter. */
    public Request request(HttpServletRequest request, HttpServletResponse response) {
        return new ServletCall(this, new ServletRequestAttributes(request, response));
    }

    /** Answers a request that a filter turns away with one of the limiter's exceptions. */
    public void refuse(HttpServletRequest request, HttpServletResponse response, RuntimeException refusal)
            throws IOException {
        Problem problem = requireNonNull(Problem.of(refusal));
        response.setStatus(problem.status());
        byte[] body = problem.write(request(request, response), response::setHeader);
        response.setContentLength(body.length);
        response.getOutputStream().write(body);
    }

    @Override
    public int statusOf(@Nullable Object result) {
        HttpStatusCode status = null;
        if (result instanceof ModelAndView view) {
            status = view.getStatus();
        } else if (result instanceof FragmentsRendering fragments) {
            status = fragments.status();
        } else if (result instanceof ServerResponse response) {
            status = statusIfKnown(response);
        }
        return status != null ? status.value() : super.statusOf(result);
    }

    // An asynchronous response has no other way to tell that it is not complete.
    private static @Nullable HttpStatusCode statusIfKnown(ServerResponse response) {
        try {
            return response.statusCode();
        } catch (IllegalStateException | CompletionException notCompleted) {
            return null;
        }
    }
}
