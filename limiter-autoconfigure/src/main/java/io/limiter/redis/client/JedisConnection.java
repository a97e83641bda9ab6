package io.limiter.redis.client;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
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

    private final ExecutorService writer = Executors.newSingleThreadExecutor(Connector.threads("redis-writer"));

    /** Writes that have not returned. A reply may be read before its write has. */
    private final AtomicInteger writing = new AtomicInteger();

    private final Queue<Awaited> awaited = new ConcurrentLinkedQueue<>();
    private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
    private final Executor loop;
    private volatile @Nullable Socket socket;
    private @Nullable RedisOutputStream output;

    private record Awaited(
            int commands, List<@Nullable Object> replies, CompletableFuture<List<@Nullable Object>> done) {}

    JedisConnection(Executor loop) {
        this.loop = loop;
    }

    CompletableFuture<Connection> open(Endpoint endpoint, Supplier<JedisClientConfig> config) {
        CompletableFuture<Connection> opened = new CompletableFuture<>();
        Runnable reading = () -> {
            try (Socket own = new DefaultJedisSocketFactory(
                            new HostAndPort(endpoint.host(), endpoint.port()), config.get())
                    .createSocket()) {
                socket = own;
                // Jedis logs in. Its connection cannot be used by two threads, so after that only its socket is.
                new redis.clients.jedis.Connection(() -> own, config.get()).setSoTimeout(0);
                output = new RedisOutputStream(own.getOutputStream());
                opened.complete(this);
                read(new RedisInputStream(own.getInputStream()));
            } catch (IOException | RuntimeException e) {
                opened.completeExceptionally(e);
                fail(e);
            }
        };
        Connector.threads("redis-reader").newThread(reading).start();
        return opened;
    }

    @Override
    public CompletableFuture<List<@Nullable Object>> send(List<Command> commands) {
        // A small batch fits the socket's empty buffer, so writing it cannot block, and needs no other thread.
        boolean fits =
                writing.getAndIncrement() == 0 && awaited.isEmpty() && bytesOf(commands) <= SMALLEST_SOCKET_BUFFER;
        Awaited batch = new Awaited(commands.size(), new ArrayList<>(commands.size()), new CompletableFuture<>());
        awaited.add(batch);
        if (!isOpen()) {
            close();
        } else if (fits) {
            write(commands);
        } else {
            try {
                writer.execute(() -> write(commands));
            } catch (RejectedExecutionException _) {
                // The connection was closed meanwhile.
                close();
            }
        }
        return batch.done;
    }

    @Override
    public boolean isOpen() {
        return failure.get() == null;
    }

    @Override
    public void close() {
        fail(new RedisFault("the connection closed"));
    }

    private void fail(Throwable cause) {
        if (failure.compareAndSet(null, cause)) {
            writer.shutdownNow();
            // Closing a TLS socket waits for a write that is stuck, so it is not done on the caller's thread.
            Connector.threads("redis-closer")
                    .newThread(() -> IOUtils.closeQuietly(socket))
                    .start();
        }
        for (Awaited batch = awaited.poll(); batch != null; batch = awaited.poll()) {
            batch.done.completeExceptionally(failure.get());
        }
    }

    private void write(List<Command> commands) {
        RedisOutputStream stream = requireNonNull(output);
        try {
            for (Command command : commands) {
                CommandArguments arguments = new CommandArguments(Protocol.Command.valueOf(command.name()));
                command.arguments().forEach(arguments::add);
                Protocol.sendCommand(stream, arguments);
            }
            stream.flush();
            writing.decrementAndGet();
        } catch (IOException | RuntimeException e) {
            fail(e);
        }
    }

    private void read(RedisInputStream input) {
        while (isOpen()) {
            Object reply;
            try {
                reply = Protocol.read(input);
            } catch (JedisDataException error) {
                reply = new ServerError(String.valueOf(error.getMessage()));
            }
            Awaited batch = awaited.peek();
            if (batch == null || !isOpen()) {
                throw new RedisFault(reply instanceof ServerError error ? error.message() : "a reply to no command");
            }
            batch.replies.add(reply);
            if (batch.replies.size() == batch.commands && awaited.remove(batch)) {
                loop.execute(() -> batch.done.complete(batch.replies));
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
}
