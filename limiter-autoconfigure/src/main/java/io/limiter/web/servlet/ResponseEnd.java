package io.limiter.web.servlet;

import io.limiter.engine.DefaultAcquisition;
import io.limiter.web.LimitedRequest;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;

/** Closes an acquisition when its response really ends, which for an asynchronous one is after the filters return. */
final class ResponseEnd implements AsyncListener {

    /** The attribute for the last of a request's acquisitions that wait for asynchronous processing. */
    private static final String PENDING = ResponseEnd.class.getName();

    private final DefaultAcquisition acquisition;
    private final HttpServletResponse response;
    private @Nullable ResponseEnd earlier;
    private volatile @Nullable Throwable failure;

    private ResponseEnd(DefaultAcquisition acquisition, HttpServletResponse response) {
        this.acquisition = acquisition;
        this.response = response;
    }

    /** Runs the rest of the chain for a request that has just been admitted. */
    static void serve(
            DefaultAcquisition acquisition, ServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        ResponseEnd end = new ResponseEnd(acquisition, response);
        if (end.run(request, new EndingResponse(response, end::close), chain)) {
            request.getAsyncContext().addListener(end);
            end.earlier = (ResponseEnd) request.getAttribute(PENDING);
            request.setAttribute(PENDING, end);
        }
    }

    /** Runs an asynchronous dispatch. Listeners hear of its failure only after the error page has been sent. */
    static void resume(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        FilterChain watched = chain;
        for (ResponseEnd end = (ResponseEnd) request.getAttribute(PENDING); end != null; end = end.earlier) {
            ResponseEnd outer = end;
            FilterChain inner = watched;
            watched = (in, out) -> outer.run(in, out, inner);
        }
        watched.doFilter(request, response);
    }

    @Override
    public void onComplete(AsyncEvent event) {
        close();
    }

    @Override
    public void onTimeout(AsyncEvent event) {
        failure = new CancellationException();
    }

    @Override
    public void onError(AsyncEvent event) {
        failure = event.getThrowable() instanceof IOException ? new CancellationException() : event.getThrowable();
    }

    @Override
    public void onStartAsync(AsyncEvent event) {
        event.getAsyncContext().addListener(this);
    }

    /** Returns true if the response goes on after this dispatch. */
    private boolean run(ServletRequest request, ServletResponse out, FilterChain chain)
            throws IOException, ServletException {
        boolean goesOn = false;
        try {
            chain.doFilter(request, out);
            goesOn = request.isAsyncStarted();
            return goesOn;
        } catch (Throwable thrown) {
            failure = Objects.requireNonNullElse(failure, thrown);
            throw thrown;
        } finally {
            if (!goesOn) {
                close();
            }
        }
    }

    private void close() {
        LimitedRequest.conclude(acquisition, response.getStatus(), failure).close();
    }
}
