package io.limiter.redis.client;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One connection to one node. It never reconnects, and so never sends a command twice. */
interface Connection {

    /**
     * Pipelines the commands, and completes on the event loop. Each reply is a Long, a byte array, a list of those, null
     * or a {@link ServerError}. It fails, on any thread, only if the connection does.
     */
    CompletableFuture<List<@Nullable Object>> send(List<Command> commands);

    boolean isOpen();

    /** Fails what is in flight. Does not block. */
    void close();
}
