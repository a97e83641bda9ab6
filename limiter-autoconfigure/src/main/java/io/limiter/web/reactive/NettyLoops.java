package io.limiter.web.reactive;

import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import reactor.netty.http.server.HttpServerRequest;

/** Finds the event loop of a request's connection, which a call goes back to after talking to Redis. */
final class NettyLoops {

    private NettyLoops() {}

    /** Call only for a request of Reactor Netty's, which may not be on the classpath otherwise. */
    static @Nullable Executor of(Object nativeRequest) {
        AtomicReference<@Nullable Executor> loop = new AtomicReference<>();
        ((HttpServerRequest) nativeRequest)
                .withConnection(connection -> loop.set(connection.channel().eventLoop()));
        return loop.get();
    }
}
