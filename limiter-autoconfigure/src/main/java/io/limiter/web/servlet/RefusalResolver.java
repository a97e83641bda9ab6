package io.limiter.web.servlet;

import io.limiter.web.OwnHandlers;
import io.limiter.web.Problem;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Optional;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.core.Ordered;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.ModelAndView;

/** Writes the 429 and the 503 itself, ahead of any catch-all handler and without the detour of the error page. */
public final class RefusalResolver implements HandlerExceptionResolver, Ordered {

    private static final Log LOG = LogFactory.getLog(RefusalResolver.class);

    private final ServletWeb web;
    private final OwnHandlers ownHandlers;
    private final ApplicationContext context;

    public RefusalResolver(ServletWeb web, ApplicationContext context) {
        this.web = web;
        this.ownHandlers = new OwnHandlers(context);
        this.context = context;
    }

    @Override
    public @Nullable ModelAndView resolveException(
            HttpServletRequest request, HttpServletResponse response, @Nullable Object handler, Exception exception) {
        Problem problem = Problem.of(exception);
        if (problem == null || response.isCommitted()) {
            return null;
        }
        Optional<OwnHandlers.Found> own = ownHandlers.find(handler, problem);
        if (own.isPresent()) {
            // Spring looks first at the bean of the handler that it is given.
            HandlerMethod hidden = own.get().hidden();
            return hidden == null
                    ? null
                    : context.getBean("handlerExceptionResolver", HandlerExceptionResolver.class)
                            .resolveException(request, response, hidden, problem.exception());
        }
        try {
            web.refuse(request, response, problem.exception());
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
