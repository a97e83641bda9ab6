package io.limiter.web.servlet;

import io.limiter.aop.Request;
import io.limiter.web.ClientAddresses;
import io.limiter.web.CountHeaders;
import io.limiter.web.HttpWeb;
import java.lang.reflect.Method;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatusCode;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.servlet.ModelAndView;

/** Finds the request that Spring has bound to the calling thread. */
public final class ServletWeb extends HttpWeb {

    public ServletWeb(ClientAddresses addresses, CountHeaders headers) {
        super(addresses, headers);
    }

    @Override
    public @Nullable Request current() {
        return RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes bound
                ? new ServletCall(this, bound.getRequest(), bound.getResponse())
                : null;
    }

    @Override
    public boolean isError(Method method, Class<?> type, @Nullable Object result) {
        HttpStatusCode status = result instanceof ModelAndView view ? view.getStatus() : null;
        return status != null ? status.isError() : super.isError(method, type, result);
    }
}
