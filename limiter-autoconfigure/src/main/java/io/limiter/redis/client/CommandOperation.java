package io.limiter.redis.client;

import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Plain commands, pipelined. Their replies are the result. An error that is about a key's value is one of them. */
public class CommandOperation extends Operation<List<@Nullable Object>> implements Request {

    private final String key;
    private final List<Command> commands;

    public CommandOperation(Delivery delivery, String key, List<Command> commands) {
        super(delivery);
        this.key = key;
        this.commands = commands;
    }

    @Override
    protected final String key() {
        return key;
    }

    @Override
    protected String owner() {
        return "";
    }

    @Override
    protected @Nullable String kind() {
        return null;
    }

    @Override
    public final int weight() {
        return 1;
    }

    @Override
    protected List<Command> probe() {
        return List.of();
    }

    @Override
    protected final Request newRequest() {
        return this;
    }

    @Override
    public final boolean tryAdd(Operation<?> operation) {
        return false;
    }

    @Override
    public final List<CommandOperation> operations() {
        return List.of(this);
    }

    @Override
    public final List<Command> commands(Set<String> loadedScripts) {
        return commands;
    }

    @Override
    public final void answer(List<@Nullable Object> replies, Runnable beforeEach) {
        beforeEach.run();
        complete(replies);
    }
}
