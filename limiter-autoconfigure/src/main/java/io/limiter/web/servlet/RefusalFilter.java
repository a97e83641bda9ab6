package io.limiter.web.servlet;

import io.limiter.web.Problem;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** Answers a refusal that is thrown in a later filter, or in a servlet other than Spring MVC's. */
public record RefusalFilter(ServletWeb web) implements Filter {

    @Override
    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        try {
            chain.doFilter(request, response);
        } catch (IOException | ServletException | RuntimeException failure) {
            Problem problem = Problem.of(failure);
            if (problem == null || response.isCommitted()) {
                throw failure;
            }
            response.resetBuffer();
            web.refuse((HttpServletRequest) request, (HttpServletResponse) response, problem.exception());
        }
    }
}
