package io.limiter.web.servlet;

import io.limiter.Decision;
import io.limiter.expression.Request;
import io.limiter.web.HttpWeb;
import jakarta.servlet.http.HttpServletResponse;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.ServletRequestAttributes;

/**
 * A request that the application has copied to another thread, as with a {@code TaskDecorator}. Its response is never
 * touched. The container may reuse it at any moment, and its variables are null from then on.
 */
record CopiedCall(ServletWeb web, ServletRequestAttributes copy) implements Request {

    @Override
    public @Nullable String clientIp() {
        return read(Request::clientIp);
    }

    @Override
    public @Nullable String clientAddress() {
        return read(Request::clientAddress);
    }

    @Override
    public boolean isExempt() {
        return Boolean.TRUE.equals(read(Request::isExempt));
    }

    @Override
    public @Nullable String principalName() {
        String name = read(Request::principalName);
        return name == null && HttpWeb.SECURITY_PRESENT ? ServletSecurity.principalName() : name;
    }

    @Override
    public @Nullable String header(String name) {
        return read(request -> request.header(name));
    }

    @Override
    public void show(List<? extends Decision> decisions) {}

    @Override
    public int status() {
        return HttpServletResponse.SC_OK;
    }

    @Override
    public boolean follow(@Nullable Object result, BiConsumer<@Nullable Object, @Nullable Throwable> onEnd) {
        return false;
    }

    private <T> @Nullable T read(Function<Request, @Nullable T> variable) {
        try {
            T value = variable.apply(new ServletCall(web, copy));
            if (!copy.getRequest().isAsyncStarted()) {
                // This throws if the dispatch has ended, and the value may then be another request's.
                copy.getAttributeNames(RequestAttributes.SCOPE_REQUEST);
            }
            return value;
        } catch (RuntimeException _) {
            // The request is over.
            return null;
        }
    }
}
