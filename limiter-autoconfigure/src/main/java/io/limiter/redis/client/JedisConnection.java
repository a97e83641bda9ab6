package io.limiter.redis.client;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.concurrent.FutureUtils;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.DefaultJedisSocketFactory;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.JedisClientConfig;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.util.IOUtils;
import redis.clients.jedis.util.RedisInputStream;
import redis.clients.jedis.util.RedisOutputStream;

/** A connection over Jedis. One thread writes and another reads, so that several batches can be in flight. */
final class JedisConnection implements Connection {

    private static final int SMALLEST_SOCKET_BUFFER = 8192;
    private static final int FRAMING_BYTES = 16;

    /** Writes and reads that have not ended. A reply may be read before its write has returned. */
    private final AtomicInteger unfinished = new AtomicInteger();

    private final ExecutorService writer = Executors.newSingleThreadExecutor(Connector.threads("redis-writer"));
    private final ExecutorService reader = Executors.newSingleThreadExecutor(Connector.threads("redis-reader"));
    private final Executor loop;
    private volatile @Nullable Socket socket;
    private @Nullable RedisOutputStream output;
    private @Nullable RedisInputStream input;

    JedisConnection(Executor loop) {
        this.loop = loop;
    }

    CompletableFuture<Connection> open(Endpoint endpoint, Supplier<JedisClientConfig> config) {
        return run(reader, () -> {
            logIn(new HostAndPort(endpoint.host(), endpoint.port()), config.get());
            return this;
        });
    }

    @Override
    public CompletableFuture<List<@Nullable Object>> send(List<Command> commands) {
        // A small batch fits the socket's empty buffer, so writing it cannot block, and needs no other thread.
        boolean fits = unfinished.getAndAdd(2) == 0 && bytesOf(commands) <= SMALLEST_SOCKET_BUFFER;
        run(fits ? Runnable::run : writer, () -> write(commands));
        CompletableFuture<List<@Nullable Object>> replies = new CompletableFuture<>();
        run(reader, () -> {
                    List<@Nullable Object> read = read(commands.size());
                    unfinished.decrementAndGet();
                    loop.execute(() -> replies.complete(read));
                    return read;
                })
                .exceptionally(failure -> {
                    replies.completeExceptionally(failure);
                    return List.of();
                });
        return replies;
    }

    @Override
    public boolean isOpen() {
        return !reader.isShutdown();
    }

    // Closing a TLS socket waits for a write that is stuck, so it is not done on the caller's thread.
    @Override
    public void close() {
        if (isOpen()) {
            reader.shutdown();
            writer.shutdown();
            Connector.threads("redis-closer")
                    .newThread(() -> IOUtils.closeQuietly(socket))
                    .start();
        }
    }

    // Jedis logs in. Its connection cannot be used by two threads, so after that only its socket is.
    private void logIn(HostAndPort address, JedisClientConfig config) throws IOException {
        Socket opened = new DefaultJedisSocketFactory(address, config).createSocket();
        socket = opened;
        try {
            new redis.clients.jedis.Connection(() -> opened, config).setSoTimeout(0);
            output = new RedisOutputStream(opened.getOutputStream());
            input = new RedisInputStream(opened.getInputStream());
        } finally {
            if (!isOpen()) {
                opened.close();
            }
        }
    }

    private static long bytesOf(List<Command> commands) {
        long bytes = 0;
        for (Command command : commands) {
            for (byte[] argument : command.arguments()) {
                bytes += argument.length + FRAMING_BYTES;
            }
        }
        return bytes;
    }

    private boolean write(List<Command> commands) throws IOException {
        RedisOutputStream stream = requireNonNull(output);
        for (Command command : commands) {
            CommandArguments arguments = new CommandArguments(Protocol.Command.valueOf(command.name()));
            command.arguments().forEach(arguments::add);
            Protocol.sendCommand(stream, arguments);
        }
        stream.flush();
        unfinished.decrementAndGet();
        return true;
    }

    private List<@Nullable Object> read(int count) {
        List<@Nullable Object> replies = new ArrayList<>(count);
        while (replies.size() < count) {
            try {
                replies.add(Protocol.read(requireNonNull(input)));
            } catch (JedisDataException error) {
                replies.add(new ServerError(String.valueOf(error.getMessage())));
            }
        }
        return replies;
    }

    private <T> CompletableFuture<T> run(Executor thread, Callable<T> work) {
        try {
            return FutureUtils.callAsync(work, thread).whenComplete((result, failure) -> {
                if (failure != null) {
                    close();
                }
            });
        } catch (RejectedExecutionException e) {
            return CompletableFuture.failedFuture(new RedisFault("the connection closed"));
        }
    }
}
