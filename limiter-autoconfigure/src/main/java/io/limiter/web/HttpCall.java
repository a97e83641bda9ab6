package io.limiter.web;

import io.limiter.expression.Request;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a limited call sees of a request on both web stacks. */
public abstract class HttpCall implements Request {

    private static final String COUNTED = HttpCall.class.getName() + ".counted";

    private final HttpWeb web;
    private volatile ClientAddresses.@Nullable Client client;

    protected HttpCall(HttpWeb web) {
        this.web = web;
    }

    protected abstract Origin origin(ClientIpHeader header);

    protected abstract @Nullable Object attribute(String name);

    protected abstract void setAttribute(String name, Object value);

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

    private ClientAddresses.Client client() {
        ClientAddresses.Client resolved = client;
        if (resolved == null) {
            resolved = web.addresses().resolve(origin(web.addresses().header()));
            client = resolved;
        }
        return resolved;
    }
}
