package io.limiter.web;

import static java.util.Objects.requireNonNull;

import io.limiter.Decision;
import io.limiter.expression.Request;
import io.micrometer.common.KeyValue;
import io.micrometer.observation.Observation;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.util.StringUtils;

/** What a limited call sees of a request on both web stacks. */
public abstract class HttpCall implements Request {

    private static final String COUNTED = HttpCall.class.getName() + ".counted";
    private static final String REFUSING_LIMIT = "limiter.limit";

    private final HttpWeb web;
    private volatile ClientAddresses.@Nullable Client client;

    protected HttpCall(HttpWeb web) {
        this.web = web;
    }

    protected abstract Origin origin(ClientIpHeader header);

    protected abstract @Nullable Object attribute(String name);

    protected abstract void setAttribute(String name, Object value);

    protected abstract @Nullable String responseHeader(String name);

    protected abstract void setResponseHeader(String name, String value);

    protected abstract Optional<? extends Observation.Context> observation();

    /** The language in which the application answers this request. */
    public abstract Locale locale();

    /** Sets the headers of a refusal, and names its limit on the request's observation. Returns it localized. */
    public final Problem beginRefusal(Problem problem) {
        Decision decision = problem.decision();
        if (decision != null) {
            show(List.of(decision));
            // As a low-cardinality key it would be a tag, which only some of the request timers would have.
            observation()
                    .ifPresent(context -> context.addHighCardinalityKeyValue(
                            KeyValue.of(REFUSING_LIMIT, decision.limit().name())));
        }
        Long wait = problem.retryAfterSeconds();
        if (wait != null) {
            setResponseHeader(HttpHeaders.RETRY_AFTER, wait.toString());
        }
        if (responseHeader(HttpHeaders.ACCESS_CONTROL_ALLOW_ORIGIN) != null) {
            exposeHeaders();
        }
        return localize(problem);
    }

    public final Problem localize(Problem problem) {
        return problem.in(web.messages(), this::locale);
    }

    public final boolean prefersHtml() {
        return Browsers.prefersHtml(header(HttpHeaders.ACCEPT));
    }

    @Override
    public RuntimeException refusedWith(RuntimeException refusal) {
        return localize(requireNonNull(Problem.of(refusal))).exception();
    }

    @Override
    public final String clientIp() {
        return client().key();
    }

    @Override
    public final String clientAddress() {
        return client().address();
    }

    @Override
    public final boolean isExempt() {
        return web.addresses().exemptsAnyone() && client().exempt();
    }

    @Override
    public final void markCounted(String limit) {
        append(COUNTED, limit);
    }

    @Override
    public final boolean isCounted(String limit) {
        return listed(COUNTED).contains(limit);
    }

    /** Adds to the list in an attribute. */
    protected final void append(String name, Object element) {
        List<Object> longer = new ArrayList<>(listed(name));
        longer.add(element);
        setAttribute(name, longer);
    }

    protected final List<?> listed(String name) {
        return attribute(name) instanceof List<?> list ? list : List.of();
    }

    private void exposeHeaders() {
        Set<String> exposed = new LinkedHashSet<>(List.of(
                StringUtils.tokenizeToStringArray(responseHeader(HttpHeaders.ACCESS_CONTROL_EXPOSE_HEADERS), ",")));
        exposed.add(HttpHeaders.RETRY_AFTER);
        exposed.addAll(web.headers().meanings().keySet());
        setResponseHeader(HttpHeaders.ACCESS_CONTROL_EXPOSE_HEADERS, String.join(", ", exposed));
    }

    private ClientAddresses.Client client() {
        ClientAddresses.Client resolved = client;
        if (resolved == null) {
            resolved = web.addresses().resolve(origin(web.addresses().header()));
            client = resolved;
        }
        return resolved;
    }
}
