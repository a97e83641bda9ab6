package io.limiter.web.servlet;

import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import java.io.IOException;

/** Runs the {@link DispatchFilter} for a request that has not passed it, such as one to a separate management port. */
public record FallbackDispatchFilter(DispatchFilter dispatch) implements Filter {

    @Override
    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        if (DispatchFilter.current() == null) {
            dispatch.doFilter(request, response, chain);
        } else {
            chain.doFilter(request, response);
        }
    }
}
