package io.limiter.redis;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One connection to one node. It never reconnects, and so never sends a command twice. */
interface Connection {

    /** Pipelines the commands. Fails only if the connection does; an error from Redis is one of the replies. */
    CompletableFuture<List<@Nullable Object>> send(List<Command> commands);

    boolean isOpen();

    /** Fails what is in flight. Does not block. */
    void close();
}
