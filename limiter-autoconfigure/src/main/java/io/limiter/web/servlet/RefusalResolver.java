package io.limiter.web.servlet;

import io.limiter.web.Problem;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.ModelAndView;

/** Answers a refusal in Spring MVC, ahead of any catch-all handler. */
public record RefusalResolver(ServletWeb web) implements HandlerExceptionResolver, Ordered {

    private static final Log LOG = LogFactory.getLog(RefusalResolver.class);

    @Override
    public @Nullable ModelAndView resolveException(
            HttpServletRequest request, HttpServletResponse response, @Nullable Object handler, Exception exception) {
        HandlerMethod method = handler instanceof HandlerMethod controller ? controller : null;
        Problem problem = web.ownHandlers().problemOf(method, exception);
        if (problem == null || response.isCommitted()) {
            return null;
        }
        try {
            web.refusals().answer(request, response, method, problem);
        } catch (IOException e) {
            LOG.debug("The client left before its refusal was written", e);
        }
        return new ModelAndView();
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }
}
