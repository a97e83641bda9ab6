package io.limiter.web.servlet;

import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.security.authentication.AuthenticationTrustResolver;
import org.springframework.security.authentication.AuthenticationTrustResolverImpl;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.web.SecurityFilterChain;

/** What the servlet side reads of Spring Security. Use it only if that is on the classpath. */
final class ServletSecurity {

    private static final AuthenticationTrustResolver TRUST = new AuthenticationTrustResolverImpl();

    private ServletSecurity() {}

    /** Who is logged in on this thread. Null when anonymous. */
    static @Nullable String principalName() {
        Authentication user = SecurityContextHolder.getContext().getAuthentication();
        return user != null && TRUST.isAuthenticated(user) ? user.getName() : null;
    }

    /** The security filters that this request would pass. */
    static List<Filter> filtersOf(HttpServletRequest request, ApplicationContext context) {
        return context.getBeanProvider(SecurityFilterChain.class)
                .orderedStream()
                .filter(chain -> chain.matches(request))
                .findFirst()
                .map(SecurityFilterChain::getFilters)
                .orElse(List.of());
    }
}
