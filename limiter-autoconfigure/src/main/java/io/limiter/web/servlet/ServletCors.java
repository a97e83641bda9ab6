package io.limiter.web.servlet;

import io.limiter.web.HttpWeb;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.ApplicationContext;
import org.springframework.http.HttpHeaders;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.filter.CorsFilter;
import org.springframework.web.util.ContentCachingResponseWrapper;
import org.springframework.web.util.ServletRequestPathUtils;

/** Gives a request that was refused before the application's CORS handling the headers that it would have got there. */
final class ServletCors {

    private static final Log LOG = LogFactory.getLog(ServletCors.class);

    private final ApplicationContext context;
    private final @Nullable Mvc mvc;
    private final Supplier<List<Filter>> registered;

    ServletCors(ApplicationContext context, @Nullable Mvc mvc) {
        this.context = context;
        this.mvc = mvc;
        this.registered = SingletonSupplier.of(() -> Stream.<Filter>concat(
                        context.getBeanProvider(CorsFilter.class).orderedStream(),
                        context.getBeanProvider(FilterRegistrationBean.class)
                                .orderedStream()
                                .filter(FilterRegistrationBean::isEnabled)
                                .map(FilterRegistrationBean::getFilter))
                .toList());
    }

    /** This may leave any status on the response. */
    void allow(HttpServletRequest request, HttpServletResponse response) {
        if (request.getHeader(HttpHeaders.ORIGIN) == null || isAllowed(response)) {
            return;
        }
        // Spring answers an origin that is not allowed with a 403, whose body this wrapper keeps from the client.
        HttpServletResponse headersOnly = new ContentCachingResponseWrapper(response);
        try {
            if (!ServletRequestPathUtils.hasParsedRequestPath(request)) {
                ServletRequestPathUtils.parseAndCache(request);
            }
            List<Filter> filters = new ArrayList<>(registered.get());
            if (HttpWeb.SECURITY_PRESENT) {
                filters.addAll(0, ServletSecurity.filtersOf(request, context));
            }
            for (Filter filter : filters) {
                if (filter instanceof CorsFilter && !isDecided(response)) {
                    filter.doFilter(request, headersOnly, (_, _) -> {});
                }
            }
            if (mvc != null && !isDecided(response)) {
                mvc.applyCors(request, headersOnly);
            }
        } catch (Exception e) {
            LOG.debug("The CORS settings for a refused request were not found", e);
        }
    }

    private static boolean isAllowed(HttpServletResponse response) {
        return response.containsHeader(HttpHeaders.ACCESS_CONTROL_ALLOW_ORIGIN);
    }

    private static boolean isDecided(HttpServletResponse response) {
        return isAllowed(response) || response.getStatus() == HttpServletResponse.SC_FORBIDDEN;
    }
}
