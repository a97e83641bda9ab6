package io.limiter.web.servlet;

import io.limiter.Decision;
import io.limiter.aop.Request;
import io.limiter.web.ClientAddresses;
import io.limiter.web.SocketPeers;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletRequestWrapper;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.security.Principal;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.context.request.async.WebAsyncTask;
import org.springframework.web.context.request.async.WebAsyncUtils;

/** A servlet request, as a limited call sees it. */
final class ServletCall implements Request {

    private static final String SHOWN = ServletCall.class.getName() + ".shown";

    private final Thread thread = Thread.currentThread();
    private final ServletWeb web;
    private final HttpServletRequest request;
    private final @Nullable HttpServletResponse response;

    ServletCall(ServletWeb web, HttpServletRequest request, @Nullable HttpServletResponse response) {
        this.web = web;
        this.request = request;
        this.response = response;
    }

    // Spring's ForwardedHeaderFilter believes any client, so its wrapper is passed by.
    @Override
    public String clientIp() {
        ServletRequest original = request;
        while (original instanceof ServletRequestWrapper wrapper) {
            original = wrapper.getRequest();
        }
        List<String> forwardedFor =
                Collections.list(((HttpServletRequest) original).getHeaders(ClientAddresses.FORWARDED_FOR));
        return web.addresses().resolve(SocketPeers.of(original, original::getRemoteAddr), forwardedFor);
    }

    @Override
    public @Nullable String principalName() {
        Principal principal = request.getUserPrincipal();
        return principal == null ? null : principal.getName();
    }

    @Override
    public @Nullable String header(String name) {
        return request.getHeader(name);
    }

    @Override
    public void show(List<? extends Decision> decisions) {
        if (response != null && ownsThread()) {
            request.setAttribute(
                    SHOWN, web.headers().show(decisions, request.getAttribute(SHOWN), response::setHeader));
        }
    }

    // On another thread the request may be over, and its response in use for someone else.
    @Override
    public int status() {
        return response != null && ownsThread() ? response.getStatus() : HttpServletResponse.SC_OK;
    }

    @Override
    public boolean ownsThread() {
        return Thread.currentThread().equals(thread);
    }

    @Override
    public boolean follow(Object result, Consumer<@Nullable Object> onEnd) {
        if (result instanceof DeferredResult<?>) {
            WebAsyncUtils.getAsyncManager(request)
                    .registerDeferredResultInterceptor(onEnd, new AsyncOutcome(result, onEnd));
            return true;
        }
        Object work = result instanceof WebAsyncTask<?> task ? task.getCallable() : result;
        if (work instanceof Callable<?>) {
            WebAsyncUtils.getAsyncManager(request).registerCallableInterceptor(onEnd, new AsyncOutcome(work, onEnd));
            return true;
        }
        return false;
    }
}
