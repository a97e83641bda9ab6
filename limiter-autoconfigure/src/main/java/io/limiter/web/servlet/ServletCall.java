package io.limiter.web.servlet;

import static java.util.Objects.requireNonNull;

import io.limiter.Decision;
import io.limiter.PermitRequest;
import io.limiter.web.ClientIpHeader;
import io.limiter.web.HttpCall;
import io.limiter.web.HttpWeb;
import io.limiter.web.Origin;
import io.micrometer.observation.Observation;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.security.Principal;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.context.request.async.WebAsyncUtils;
import org.springframework.web.filter.ServerHttpObservationFilter;

/** A servlet request, as a limited call sees it. */
final class ServletCall extends HttpCall {

    private static final String SHOWN = ServletCall.class.getName() + ".shown";
    private static final String CHARGED = ServletCall.class.getName() + ".charged";

    private final Thread thread = Thread.currentThread();
    private final ServletWeb web;
    private final HttpServletRequest request;
    private final @Nullable HttpServletResponse response;

    private final ServletRequestAttributes dispatch;
    private volatile @Nullable AsyncOutcome outcome;

    ServletCall(ServletWeb web, ServletRequestAttributes dispatch) {
        super(web);
        this.web = web;
        this.dispatch = dispatch;
        this.request = dispatch.getRequest();
        this.response = dispatch.getResponse();
    }

    @Override
    protected Origin origin(ClientIpHeader header) {
        return ServletOrigins.of(request, header);
    }

    @Override
    protected @Nullable Object attribute(String name) {
        return isInProgress() ? request.getAttribute(name) : null;
    }

    @Override
    protected void setAttribute(String name, Object value) {
        if (ownsThread()) {
            request.setAttribute(name, value);
        }
    }

    @Override
    protected @Nullable String responseHeader(String name) {
        return response == null || !response.containsHeader(name) ? null : String.join(", ", response.getHeaders(name));
    }

    @Override
    protected void setResponseHeader(String name, String value) {
        requireNonNull(response).setHeader(name, value);
    }

    @Override
    protected Optional<? extends Observation.Context> observation() {
        return ServerHttpObservationFilter.findObservationContext(request);
    }

    @Override
    public Locale locale() {
        Mvc mvc = web.mvc();
        return mvc != null ? mvc.localeOf(request) : request.getLocale();
    }

    @Override
    public RuntimeException refusedWith(RuntimeException refusal) {
        return ownsThread() ? super.refusedWith(refusal) : refusal;
    }

    @Override
    public void charged(PermitRequest permits) {
        append(CHARGED, permits);
    }

    @Override
    public List<PermitRequest> chargedEarlier() {
        return !ownsThread() || request.getDispatcherType() == DispatcherType.REQUEST
                ? List.of()
                : listed(CHARGED).stream().map(PermitRequest.class::cast).toList();
    }

    @Override
    public @Nullable String principalName() {
        Principal principal = request.getUserPrincipal();
        if (principal != null) {
            return principal.getName();
        }
        // Outside Spring MVC, the request may have been bound to the thread before Spring Security wrapped it.
        return HttpWeb.SECURITY_PRESENT && ownsThread() ? ServletSecurity.principalName() : null;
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

    @Override
    public int status() {
        return response != null && isInProgress() ? response.getStatus() : HttpServletResponse.SC_OK;
    }

    @Override
    public boolean ownsThread() {
        return Thread.currentThread().equals(thread);
    }

    @Override
    public void watch() {
        if (outcome == null && ownsThread()) {
            outcome = AsyncOutcome.watch(dispatch);
        }
    }

    @Override
    public boolean follow(@Nullable Object result, BiConsumer<@Nullable Object, @Nullable Throwable> onEnd) {
        // A handler that began asynchronous processing by itself ends when it completes that.
        boolean byHandler = result == null
                && ownsThread()
                && request.isAsyncStarted()
                && !WebAsyncUtils.getAsyncManager(request).isConcurrentHandlingStarted();
        if (!byHandler && !AsyncOutcome.endsLater(result)) {
            return false;
        }
        watch();
        AsyncOutcome watching = outcome;
        if (watching != null && byHandler) {
            watching.listenTo(request.getAsyncContext());
        }
        return watching != null && watching.follow(result, onEnd);
    }

    // On another thread the request may be over, and its response in use for someone else.
    private boolean isInProgress() {
        AsyncOutcome watching = outcome;
        return watching == null ? ownsThread() : !watching.isOver();
    }
}
