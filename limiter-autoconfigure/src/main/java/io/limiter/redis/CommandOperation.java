package io.limiter.redis;

import io.limiter.spi.Claim;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Plain commands, pipelined. Unless Redis turns them all back, their replies are the result, errors included. */
final class CommandOperation extends Operation {

    private final List<Command> commands;
    private final CompletableFuture<List<@Nullable Object>> replies = new CompletableFuture<>();

    CommandOperation(int slot, @Nullable Claim subject, Command... commands) {
        super(slot, subject);
        this.commands = List.of(commands);
    }

    List<Command> commands() {
        return commands;
    }

    @Override
    int weight() {
        return 1;
    }

    @Override
    CompletableFuture<List<@Nullable Object>> result() {
        return replies;
    }
}
