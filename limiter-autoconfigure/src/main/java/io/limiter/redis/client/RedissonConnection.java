package io.limiter.redis.client;

import io.netty.channel.Channel;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.redisson.client.RedisConnection;
import org.redisson.client.RedisMovedException;
import org.redisson.client.RedisOutOfMemoryException;
import org.redisson.client.RedisRedirectException;
import org.redisson.client.codec.ByteArrayCodec;
import org.redisson.client.protocol.CommandData;
import org.redisson.client.protocol.RedisCommand;
import org.redisson.client.protocol.decoder.ObjectListReplayDecoder;

/** A connection over Redisson, which reads and writes on its own threads. */
final class RedissonConnection implements Connection {

    /** Redisson adds this to an error of Redis's, followed by the command with its keys. */
    private static final String APPENDIX = ". channel: ";

    private final Set<CompletableFuture<?>> inFlight = ConcurrentHashMap.newKeySet();
    private final RedisConnection connection;
    private final Channel channel;
    private final Executor loop;
    private volatile boolean closed;

    RedissonConnection(RedisConnection connection, Executor loop) {
        this.connection = connection;
        this.channel = connection.getChannel();
        this.loop = loop;
        channel.closeFuture().addListener(_ -> close());
    }

    @Override
    @SuppressWarnings("CollectionUndefinedEquality") // Identity is what is meant.
    public CompletableFuture<List<@Nullable Object>> send(List<Command> commands) {
        CompletableFuture<List<@Nullable Object>> done = new CompletableFuture<>();
        inFlight.add(done);
        List<@Nullable Object> replies = new ArrayList<>(commands.size());
        for (Command command : commands) {
            CompletableFuture<Object> reply = new CompletableFuture<>();
            reply.whenComplete((value, failure) -> {
                Object answer = failure == null ? value : serverError(failure);
                if (failure != null && answer == null) {
                    close();
                } else if (replies.add(answer) && replies.size() == commands.size() && inFlight.remove(done)) {
                    loop.execute(() -> done.complete(replies));
                }
            });
            // Written to the channel that was opened, so never to one that Redisson has put in its place.
            channel.write(new CommandData<>(
                    reply,
                    ByteArrayCodec.INSTANCE,
                    new RedisCommand<>(command.name(), new ObjectListReplayDecoder<>()),
                    command.arguments().toArray()));
        }
        channel.flush();
        if (closed) {
            close();
        }
        return done;
    }

    @Override
    public boolean isOpen() {
        return !closed;
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            connection.closeAsync();
            channel.close();
        }
        inFlight.forEach(batch -> batch.completeExceptionally(new RedisFault("the connection closed")));
        inFlight.removeIf(CompletableFuture::isDone);
    }

    /** Puts an error back into Redis's words. Null if the failure is not Redis's answer. */
    private static @Nullable ServerError serverError(Throwable failure) {
        if (failure instanceof RedisRedirectException redirect) {
            return new ServerError((failure instanceof RedisMovedException ? "MOVED " : "ASK ")
                    + redirect.getUrl().getHost() + ":" + redirect.getUrl().getPort());
        }
        String message = String.valueOf(failure.getMessage());
        int end = message.indexOf(APPENDIX);
        return end < 0
                ? null
                : new ServerError(
                        (failure instanceof RedisOutOfMemoryException ? "OOM " : "") + message.substring(0, end));
    }
}
