package io.limiter.web;

import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import java.io.IOException;
import java.util.Collection;
import java.util.Collections;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.catalina.Container;
import org.apache.catalina.Lifecycle;
import org.apache.catalina.LifecycleListener;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.valves.ValveBase;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.beans.DirectFieldAccessor;

/** Notes a request's {@link Origin} before Tomcat's {@code RemoteIpValve} rewrites it. */
public final class OriginValve extends ValveBase {

    private static final String ATTRIBUTE = Origin.class.getName();
    private static final String LISTENERS = "contextLifecycleListeners";

    private final Supplier<ClientIpHeader> header;

    private OriginValve(Supplier<ClientIpHeader> header) {
        super(true);
        this.header = header;
    }

    /** Has a Tomcat factory put one in front of all other valves. That is done by name, as Boot 4 moved the factories. */
    public static void addTo(Object webServerFactory, Supplier<ClientIpHeader> header) {
        BeanWrapper factory = new BeanWrapperImpl(webServerFactory);
        if (factory.isWritableProperty(LISTENERS)
                && factory.getPropertyValue(LISTENERS) instanceof Collection<?> others) {
            LifecycleListener install = event -> {
                if (event.getType().equals(Lifecycle.BEFORE_START_EVENT)) {
                    putFirst(((Container) event.getLifecycle()).getParent().getParent(), new OriginValve(header));
                }
            };
            factory.setPropertyValue(
                    LISTENERS,
                    Stream.concat(others.stream(), Stream.of(install)).toList());
        }
    }

    // A pipeline can only be appended to, and Boot 4 adds the RemoteIpValve before any valve that it is given.
    private static void putFirst(Container engine, OriginValve valve) {
        valve.setContainer(engine);
        valve.setNext(engine.getPipeline().getFirst());
        new DirectFieldAccessor(engine.getPipeline()).setPropertyValue("first", valve);
    }

    static @Nullable Origin noted(Object request) {
        return request instanceof ServletRequest served && served.getAttribute(ATTRIBUTE) instanceof Origin origin
                ? origin
                : null;
    }

    // An asynchronous request passes the valves again, with its headers already rewritten.
    @Override
    public void invoke(Request request, Response response) throws IOException, ServletException {
        if (noted(request) == null) {
            String peer = request.getRemoteAddr();
            request.setAttribute(
                    ATTRIBUTE,
                    Origin.of(request, () -> peer, name -> Collections.list(request.getHeaders(name)), header.get()));
        }
        getNext().invoke(request, response);
    }
}
