package io.limiter.redis.client;

import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Commands that succeed or fail together, and the operations that they serve. */
public interface Request {

    /** Takes on a later operation whose keys are on the same shard, if it can. */
    boolean tryAdd(Operation<?> operation);

    List<? extends Operation<?>> operations();

    /** How much of Redis's time it takes. Operations that merge weigh less together than apart. */
    int weight();

    /** {@code loadedScripts} holds the hashes of the scripts that the node is known to have, and is added to. */
    List<Command> commands(Set<String> loadedScripts);

    /** Runs {@code beforeEach} operation, and completes it. The only errors among the replies are those about a key's value. */
    void answer(List<@Nullable Object> replies, Runnable beforeEach);
}
