package io.limiter.web.servlet;

import static java.util.Objects.requireNonNull;

import io.limiter.web.CountHeaders;
import io.limiter.web.OwnHandlers;
import io.limiter.web.Problem;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.context.i18n.LocaleContext;
import org.springframework.context.i18n.LocaleContextHolder;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.cors.CorsConfigurationSource;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.HandlerExecutionChain;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.servlet.LocaleResolver;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.View;
import org.springframework.web.servlet.ViewResolver;
import org.springframework.web.servlet.function.ServerResponse;
import org.springframework.web.servlet.view.FragmentsRendering;

/** What the limiter uses of Spring MVC, also from a filter. An application on Jersey may not have it. */
final class Mvc {

    private static final Log LOG = LogFactory.getLog(Mvc.class);
    private static final String RESOLVER = "handlerExceptionResolver";

    private final ApplicationContext context;
    private final OwnHandlers ownHandlers;
    private final Supplier<List<HandlerMapping>> mappings;

    Mvc(ApplicationContext context, OwnHandlers ownHandlers) {
        this.context = context;
        this.ownHandlers = ownHandlers;
        this.mappings = SingletonSupplier.of(() ->
                context.getBeanProvider(HandlerMapping.class).orderedStream().toList());
    }

    /** The status that one of MVC's own result types carries. */
    static @Nullable HttpStatusCode statusOf(@Nullable Object result) {
        if (result instanceof ModelAndView view) {
            return view.getStatus();
        }
        if (result instanceof FragmentsRendering fragments) {
            return fragments.status();
        }
        try {
            return result instanceof ServerResponse response ? response.statusCode() : null;
        } catch (IllegalStateException | CompletionException _) {
            // An asynchronous response has no other way to tell that it is not complete.
            return null;
        }
    }

    Locale localeOf(HttpServletRequest request) {
        String name = DispatcherServlet.LOCALE_RESOLVER_BEAN_NAME;
        return context.containsBean(name)
                ? context.getBean(name, LocaleResolver.class).resolveLocale(request)
                : request.getLocale();
    }

    /** The way to MVC's servlet past all filters. Null if the dispatch is for another servlet. */
    @Nullable
    FilterChain servletOf(HttpServletRequest request) {
        String name = request.getHttpServletMapping().getServletName();
        return context.getBeanProvider(DispatcherServlet.class).stream()
                .filter(servlet -> name.equals(servlet.getServletName()))
                .findFirst()
                .<FilterChain>map(servlet -> servlet::service)
                .orElse(null);
    }

    /** Applies the CORS settings of the handler that the request would have reached. */
    void applyCors(HttpServletRequest request, HttpServletResponse response) throws Exception {
        for (HandlerMapping mapping : mappings.get()) {
            HandlerExecutionChain chain;
            try {
                chain = mapping.getHandler(request);
            } catch (ServletException _) {
                // The path matches, but the method or the media type does not.
                continue;
            }
            if (chain != null) {
                for (HandlerInterceptor interceptor : chain.getInterceptorList()) {
                    if (interceptor instanceof CorsConfigurationSource) {
                        interceptor.preHandle(request, response, chain.getHandler());
                    }
                }
                return;
            }
        }
    }

    /** Returns false if the application has no handler for the problem, or if that handler failed. */
    boolean answerByOwnHandler(
            HttpServletRequest request,
            HttpServletResponse response,
            @Nullable HandlerMethod handler,
            Problem problem) {
        OwnHandlers.Found own = ownHandlers.find(handler, problem.exception().getClass());
        if (own == null || !context.containsBean(RESOLVER)) {
            return false;
        }
        ServletRefusals.clearBody(response);
        response.setStatus(problem.status().value());
        request.removeAttribute(HandlerMapping.PRODUCIBLE_MEDIA_TYPES_ATTRIBUTE);
        ErrorPages.expect(request, problem);
        // Spring looks first at the bean of the handler that it is given.
        HandlerMethod first = handler == null || own.hidden() ? own.bind(handler) : handler;
        return resolve(request, new OwnResponse(response, problem), first, problem);
    }

    // A filter may run before Spring has bound the request and its locale to the thread.
    private boolean resolve(
            HttpServletRequest request, HttpServletResponse response, HandlerMethod first, Problem problem) {
        RequestAttributes boundRequest = RequestContextHolder.getRequestAttributes();
        LocaleContext boundLocale = LocaleContextHolder.getLocaleContext();
        ServletRequestAttributes attributes = new ServletRequestAttributes(request, response);
        RequestContextHolder.setRequestAttributes(attributes);
        LocaleContextHolder.setLocale(localeOf(request));
        try {
            ModelAndView result = context.getBean(RESOLVER, HandlerExceptionResolver.class)
                    .resolveException(request, response, first, problem.exception());
            if (result != null && result.hasView()) {
                render(result, request, response);
            }
            return result != null;
        } catch (Exception e) {
            LOG.warn("The view that the application chose for a refusal failed", e);
            ServletRefusals.clearBody(response);
            return false;
        } finally {
            attributes.requestCompleted();
            RequestContextHolder.setRequestAttributes(boundRequest);
            LocaleContextHolder.setLocaleContext(boundLocale);
        }
    }

    private void render(ModelAndView result, HttpServletRequest request, HttpServletResponse response)
            throws Exception {
        View view = result.getView();
        String name = result.getViewName();
        for (ViewResolver resolver :
                context.getBeanProvider(ViewResolver.class).orderedStream().toList()) {
            if (view == null && name != null) {
                view = resolver.resolveViewName(name, LocaleContextHolder.getLocale());
            }
        }
        if (result.getStatus() != null) {
            response.setStatus(result.getStatus().value());
        }
        requireNonNull(view, name).render(result.getModel(), request, response);
    }

    /** A header that both the limiter and the handler set is sent once, with the handler's value. */
    private static final class OwnResponse extends HttpServletResponseWrapper {

        private final Problem problem;

        OwnResponse(HttpServletResponse response, Problem problem) {
            super(response);
            this.problem = problem;
        }

        @Override
        public void addHeader(String name, String value) {
            if (name.equalsIgnoreCase(HttpHeaders.RETRY_AFTER) || CountHeaders.isOneOf(name)) {
                setHeader(name, value);
            } else {
                super.addHeader(name, value);
            }
        }

        @Override
        public void setStatus(int status) {
            super.setStatus(problem.statusInPlaceOf(status));
        }
    }
}
