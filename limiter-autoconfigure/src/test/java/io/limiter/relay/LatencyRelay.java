package io.limiter.relay;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;

/**
 * A TCP relay on loopback that makes each round trip take a set time longer. Like a network, it delays what is in flight
 * side by side, not in turn. The fault tests and the benchmarks both use it.
 */
public final class LatencyRelay implements AutoCloseable {

    private static final int BUFFER_BYTES = 65_536;

    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private final ServerSocket server;
    private volatile long delayNanos;

    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    private record Chunk(byte[] bytes, long due) {}

    /** Relays to a port on loopback. */
    public LatencyRelay(int targetPort, Duration delay) throws IOException {
        this.server = new ServerSocket(0, 100, InetAddress.getLoopbackAddress());
        delay(delay);
        background(() -> {
            while (true) {
                Socket client = server.accept();
                background(() -> relay(client, targetPort));
            }
        });
    }

    public int port() {
        return server.getLocalPort();
    }

    /** Applies to the replies that arrive from now on. */
    public void delay(Duration delay) {
        delayNanos = delay.toNanos();
    }

    /** Closes the connections that are open. New ones are still accepted. */
    public void cut() throws IOException {
        for (Socket socket : sockets) {
            socket.close();
        }
    }

    @Override
    public void close() throws IOException {
        server.close();
        cut();
    }

    private long relay(Socket client, int targetPort) throws IOException {
        sockets.add(client);
        try (client;
                Socket target = new Socket(InetAddress.getLoopbackAddress(), targetPort)) {
            client.setTcpNoDelay(true);
            target.setTcpNoDelay(true);
            BlockingQueue<Chunk> replies = new LinkedBlockingQueue<>(BUFFER_BYTES);
            background(() -> receive(target.getInputStream(), replies));
            background(() -> deliver(replies, client));
            return client.getInputStream().transferTo(target.getOutputStream());
        } finally {
            sockets.remove(client);
        }
    }

    private boolean receive(InputStream from, BlockingQueue<Chunk> replies) throws IOException, InterruptedException {
        try {
            byte[] buffer = new byte[BUFFER_BYTES];
            for (int n = from.read(buffer); n > 0; n = from.read(buffer)) {
                replies.put(new Chunk(Arrays.copyOf(buffer, n), System.nanoTime() + delayNanos));
            }
            return true;
        } finally {
            replies.put(new Chunk(new byte[0], System.nanoTime() + delayNanos));
        }
    }

    private static boolean deliver(BlockingQueue<Chunk> replies, Socket client)
            throws IOException, InterruptedException {
        try (OutputStream to = new BufferedOutputStream(client.getOutputStream(), BUFFER_BYTES)) {
            for (Chunk chunk = replies.take(); chunk.bytes.length > 0; chunk = replies.take()) {
                for (long left = chunk.due - System.nanoTime(); left > 0; left = chunk.due - System.nanoTime()) {
                    LockSupport.parkNanos(left);
                }
                to.write(chunk.bytes);
                Chunk next = replies.peek();
                if (next == null || next.due - System.nanoTime() > 0) {
                    to.flush();
                }
            }
            return true;
        }
    }

    // A closed socket ends the task with an exception, which the FutureTask keeps to itself.
    private static void background(Callable<?> task) {
        Thread thread = new Thread(new FutureTask<>(task), "latency-relay");
        thread.setDaemon(true);
        thread.start();
    }
}
