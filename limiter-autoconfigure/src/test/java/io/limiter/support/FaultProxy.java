package io.limiter.support;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A TCP proxy on loopback that cuts or holds a connection at a chosen command. */
public final class FaultProxy implements AutoCloseable {

    private final ServerSocket server = Tests.get(() -> new ServerSocket(0, 100, InetAddress.getLoopbackAddress()));
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private final AtomicReference<Trap> trap = new AtomicReference<>();
    private final InetSocketAddress target;
    private volatile UnaryOperator<String> rewording = UnaryOperator.identity();

    public enum Fault {
        /** Commands before the chosen one arrive; it does not. */
        CUT_BEFORE,
        /** The command is applied, and its reply is lost. */
        CUT_AFTER,
        /** The command waits until it is released. */
        HOLD
    }

    /** Springs once. */
    public record Trap(Fault fault, Pattern command, CountDownLatch sprung, CountDownLatch released) {

        public void awaitSprung() {
            Tests.until(() -> sprung.getCount() == 0);
        }

        public void release() {
            released.countDown();
        }
    }

    public FaultProxy(int port) {
        this(new InetSocketAddress("127.0.0.1", port));
    }

    public FaultProxy(InetSocketAddress target) {
        this.target = target;
        background(() -> {
            while (!server.isClosed()) {
                relay(server.accept());
            }
            return null;
        });
    }

    public int port() {
        return server.getLocalPort();
    }

    /** {@code command} is a regular expression for a command's name. */
    public Trap at(String command, Fault fault) {
        Pattern start = Pattern.compile("\\*\\d+\r\n\\$\\d+\r\n(" + command + ")\r\n");
        Trap next = new Trap(fault, start, new CountDownLatch(1), new CountDownLatch(1));
        trap.set(next);
        return next;
    }

    /** Replaces what matches in Redis's replies. */
    public void reword(String regex, String replacement) {
        rewording = replies -> replies.replaceAll(regex, replacement);
    }

    @Override
    public void close() throws IOException {
        server.close();
        for (Socket socket : sockets) {
            socket.close();
        }
    }

    private void relay(Socket client) throws IOException {
        Socket redis = new Socket(target.getAddress(), target.getPort());
        for (Socket socket : List.of(client, redis)) {
            socket.setTcpNoDelay(true);
            sockets.add(socket);
        }
        AtomicBoolean muted = new AtomicBoolean();
        background(() -> {
            try (client;
                    redis) {
                byte[] buffer = new byte[65_536];
                for (int n = redis.getInputStream().read(buffer);
                        n > 0 && !muted.get();
                        n = redis.getInputStream().read(buffer)) {
                    client.getOutputStream()
                            .write(rewording
                                    .apply(new String(buffer, 0, n, StandardCharsets.ISO_8859_1))
                                    .getBytes(StandardCharsets.ISO_8859_1));
                }
            }
            return null;
        });
        background(() -> {
            try {
                forward(client.getInputStream(), redis.getOutputStream(), muted);
            } finally {
                redis.shutdownOutput();
            }
            return null;
        });
    }

    private void forward(InputStream from, OutputStream to, AtomicBoolean muted) throws Exception {
        byte[] buffer = new byte[65_536];
        for (int n = from.read(buffer); n > 0; n = from.read(buffer)) {
            Trap armed = trap.get();
            Matcher found =
                    armed == null ? null : armed.command.matcher(new String(buffer, 0, n, StandardCharsets.ISO_8859_1));
            if (found != null && found.find() && trap.compareAndSet(armed, null)) {
                muted.set(armed.fault != Fault.HOLD);
                armed.sprung.countDown();
                if (armed.fault == Fault.CUT_BEFORE) {
                    to.write(buffer, 0, found.start());
                    return;
                }
                if (armed.fault == Fault.HOLD) {
                    armed.released.await();
                }
            }
            to.write(buffer, 0, n);
        }
    }

    // A closed socket ends the task with an exception, which the FutureTask keeps to itself.
    private static void background(Callable<Void> task) {
        Thread thread = new Thread(new FutureTask<>(task), "fault-proxy");
        thread.setDaemon(true);
        thread.start();
    }
}
