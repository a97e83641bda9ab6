package io.limiter.redis.client;

import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.NestedMultiOutput;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.CommandType;
import io.lettuce.core.protocol.RedisCommand;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** A connection over Lettuce. Replies are handled on its event loop. */
final class LettuceConnection implements Connection {

    private final StatefulRedisConnection<byte[], byte[]> connection;
    private final AtomicBoolean closed = new AtomicBoolean();

    LettuceConnection(StatefulRedisConnection<byte[], byte[]> connection) {
        this.connection = connection;
    }

    @Override
    public CompletableFuture<List<@Nullable Object>> send(List<Command> commands) {
        Replies all = new Replies(commands.size());
        List<RedisCommand<byte[], byte[], ?>> sent = new ArrayList<>(commands.size());
        for (Command command : commands) {
            CommandArgs<byte[], byte[]> arguments = new CommandArgs<>(ByteArrayCodec.INSTANCE);
            command.arguments().forEach(arguments::add);
            sent.add(new Sent(CommandType.valueOf(command.name()), new Reply(), arguments, all));
        }
        try {
            connection.dispatch(sent);
        } catch (RuntimeException e) {
            all.done.completeExceptionally(e);
        }
        return all.done;
    }

    @Override
    public boolean isOpen() {
        return !closed.get() && connection.isOpen();
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            connection.closeAsync();
        }
    }

    /** Replies arrive in order, on one thread. */
    private static final class Replies {

        private final CompletableFuture<List<@Nullable Object>> done = new CompletableFuture<>();
        private final List<@Nullable Object> values;
        private final int expected;

        Replies(int expected) {
            this.values = new ArrayList<>(expected);
            this.expected = expected;
        }
    }

    private static final class Sent extends io.lettuce.core.protocol.Command<byte[], byte[], List<Object>> {

        private final Reply reply;
        private final Replies all;

        Sent(CommandType type, Reply reply, CommandArgs<byte[], byte[]> arguments, Replies all) {
            super(type, reply, arguments);
            this.reply = reply;
            this.all = all;
        }

        @Override
        public void complete() {
            super.complete();
            all.values.add(reply.value());
            if (all.values.size() == all.expected) {
                all.done.complete(all.values);
            }
        }

        @Override
        public boolean completeExceptionally(Throwable failure) {
            super.completeExceptionally(failure);
            return all.done.completeExceptionally(failure);
        }

        @Override
        public void cancel() {
            super.cancel();
            all.done.completeExceptionally(new RedisFault("the connection closed"));
        }
    }

    /** Lettuce's nested output wraps a scalar in a list. This tells it from a real one. */
    private static final class Reply extends NestedMultiOutput<byte[], byte[]> {

        private boolean list;

        Reply() {
            super(ByteArrayCodec.INSTANCE);
        }

        @Override
        public void multi(int count) {
            list = true;
            super.multi(count);
        }

        @Nullable
        Object value() {
            if (hasError()) {
                return new ServerError(getError());
            }
            return list || get().isEmpty() ? get() : get().getFirst();
        }
    }
}
