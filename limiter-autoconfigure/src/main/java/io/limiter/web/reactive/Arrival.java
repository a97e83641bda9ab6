package io.limiter.web.reactive;

import io.limiter.web.ClientIpHeader;
import io.limiter.web.Origin;
import io.limiter.web.SocketPeers;
import java.util.List;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.AbstractServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;

/** A request as it came off the socket, before Spring's forwarded-header support believed the client. */
public record Arrival(Origin origin, @Nullable Executor eventLoop) {

    /** The exchange's attribute that holds it. */
    static final String ATTRIBUTE = Arrival.class.getName();

    static Arrival of(ServerHttpRequest request, ClientIpHeader header) {
        // A mock request has no native one.
        Object own = request instanceof AbstractServerHttpRequest served
                        && !request.getClass().getName().startsWith("org.springframework.mock.")
                ? served.getNativeRequest()
                : request;
        Origin origin = Origin.of(
                own,
                () -> SocketPeers.text(request.getRemoteAddress()),
                name -> valuesOf(request.getHeaders(), name),
                header);
        return new Arrival(origin, own.getClass().getName().startsWith("reactor.netty.") ? NettyLoops.of(own) : null);
    }

    static Arrival of(ServerWebExchange exchange, ClientIpHeader header) {
        return exchange.getAttribute(ATTRIBUTE) instanceof Arrival noted ? noted : of(exchange.getRequest(), header);
    }

    /** The origin of an exchange or of its request. Null for any other object. */
    public static @Nullable Origin originOf(Object request, ClientIpHeader header) {
        if (request instanceof ServerHttpRequest http) {
            return (http.getAttributes().get(ATTRIBUTE) instanceof Arrival noted ? noted : of(http, header)).origin;
        }
        return request instanceof ServerWebExchange exchange ? of(exchange, header).origin : null;
    }

    // The methods that return all of a header's values changed their signatures in Spring 7.
    static List<String> valuesOf(HttpHeaders headers, String name) {
        if (headers.getFirst(name) == null) {
            return List.of();
        }
        return headers.headerSet().stream()
                .filter(header -> header.getKey().equalsIgnoreCase(name))
                .findFirst()
                .map(header -> List.copyOf(header.getValue()))
                .orElse(List.of());
    }
}
