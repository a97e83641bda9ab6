package io.limiter.web.security;

import static java.util.Objects.requireNonNull;

import io.limiter.engine.DefaultAcquisition;
import io.limiter.expression.Request;
import io.limiter.web.LimitedRequest;
import io.limiter.web.PathLimits;
import io.limiter.web.PathLimits.Stage;
import io.limiter.web.servlet.DispatchFilter;
import io.limiter.web.servlet.FallbackDispatchFilter;
import io.limiter.web.servlet.PathLimitFilter;
import io.limiter.web.servlet.ServletWeb;
import jakarta.servlet.Filter;
import java.util.ArrayList;
import java.util.List;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.security.authentication.AuthenticationManager;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.core.Authentication;
import org.springframework.security.web.DefaultSecurityFilterChain;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.authentication.UsernamePasswordAuthenticationFilter;
import org.springframework.security.web.authentication.www.BasicAuthenticationFilter;

/**
 * Guards form and Basic logins on the servlet stack. It stands in front of each filter's authentication manager, so it
 * decides before any account is looked up, and sees the name and the outcome that Spring Security sees.
 */
public final class ServletLoginGuard implements PathLimits.LoginGuard {

    private final ObjectProvider<SecurityFilterChain> chains;
    private final ServletWeb web;

    public ServletLoginGuard(ObjectProvider<SecurityFilterChain> chains, ServletWeb web) {
        this.chains = chains;
        this.web = web;
    }

    @Override
    public boolean install(PathLimits limits) {
        boolean found = false;
        for (SecurityFilterChain chain : chains) {
            for (Filter filter : chain.getFilters()) {
                if (filter instanceof UsernamePasswordAuthenticationFilter
                        || filter instanceof BasicAuthenticationFilter) {
                    bindRequests(chain);
                    found |= !Fields.replace(
                                    filter,
                                    AuthenticationManager.class,
                                    manager -> manager instanceof Guarded ? manager : new Guarded(manager, limits, web))
                            .isEmpty();
                }
            }
        }
        return found;
    }

    // A separate management port runs Spring Security's chains, but none of the application's other filters.
    private void bindRequests(SecurityFilterChain chain) {
        if (chain instanceof DefaultSecurityFilterChain
                && !(chain.getFilters().getFirst() instanceof FallbackDispatchFilter)) {
            List<Filter> filters = new ArrayList<>(chain.getFilters());
            filters.add(0, new FallbackDispatchFilter(new DispatchFilter(web)));
            Fields.replace(chain, List.class, _ -> filters);
        }
    }

    private record Guarded(AuthenticationManager passwords, PathLimits limits, ServletWeb web)
            implements AuthenticationManager {

        // A refusal is no AuthenticationException, so it passes the filter's failure handler, and becomes a 429.
        @Override
        public Authentication authenticate(Authentication attempt) {
            LimitedRequest login = attempt instanceof UsernamePasswordAuthenticationToken
                    ? limits.match(Stage.LOGIN, PathLimitFilter.currentLine(), _ -> true)
                    : null;
            if (login == null) {
                return passwords.authenticate(attempt);
            }
            Request request = requireNonNull(web.current());
            try (DefaultAcquisition guess = login.asLoginOf(attempt.getName()).acquire(request)) {
                RuntimeException refusal = login.refusal(guess, request);
                if (refusal != null) {
                    throw request.refusedWith(refusal);
                }
                Authentication user = passwords.authenticate(attempt);
                guess.succeeded();
                return user;
            }
        }
    }
}
