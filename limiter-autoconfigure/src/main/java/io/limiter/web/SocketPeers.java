package io.limiter.web;

import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.expression.EvaluationContext;
import org.springframework.expression.Expression;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.expression.spel.support.StandardEvaluationContext;

/**
 * Finds the real peer on the servers that, under {@code server.forward-headers-strategy=native}, replace it with
 * whatever the client wrote in a header. For Tomcat, whose valve checks who sent the header, see {@link OriginValve}.
 */
public final class SocketPeers {

    /** From a server's own request class to its connection's peer, so that none of them is a dependency. */
    private static final Map<String, String> PATHS = Map.of(
            "reactor.netty.", "connectionRemoteAddress()",
            "org.eclipse.jetty.ee", "request.connectionMetaData.connection.endPoint.remoteSocketAddress",
            "org.eclipse.jetty.server.", "connectionMetaData.connection.endPoint.remoteSocketAddress",
            "io.undertow.servlet.", "exchange.connection.peerAddress",
            "io.undertow.server.", "connection.peerAddress");

    private static final EvaluationContext CONTEXT = new StandardEvaluationContext();

    private static final ClassValue<Optional<Expression>> BY_CLASS = new ClassValue<>() {
        @Override
        protected Optional<Expression> computeValue(Class<?> type) {
            return PATHS.entrySet().stream()
                    .filter(path -> type.getName().startsWith(path.getKey()))
                    .findFirst()
                    .map(path -> new SpelExpressionParser().parseExpression(path.getValue()));
        }
    };

    private SocketPeers() {}

    /** The peer's address; {@code reported} where the server's word for it can be trusted. */
    static String of(Object nativeRequest, Supplier<String> reported) {
        return BY_CLASS.get(nativeRequest.getClass())
                .map(path -> text(path.getValue(CONTEXT, nativeRequest)))
                .orElseGet(reported);
    }

    /** A socket address without its port. */
    public static String text(@Nullable Object address) {
        if (address instanceof InetSocketAddress socket) {
            return socket.isUnresolved()
                    ? socket.getHostString()
                    : socket.getAddress().getHostAddress();
        }
        return Objects.toString(address, "");
    }
}
