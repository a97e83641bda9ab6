package io.limiter.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.springframework.util.FileSystemUtils;
import redis.clients.jedis.Jedis;
import redis.embedded.core.ExecutableProvider;

/** A real redis-server on loopback, which a test may freeze, kill and start again. */
public final class RedisProcess implements AutoCloseable {

    private static final String EXECUTABLE = findExecutable();
    private static final AtomicInteger NEXT_PORT =
            new AtomicInteger(11_000 + (int) (ProcessHandle.current().pid() % 50) * 200);

    private final int port = freePort();
    private final List<String> command = new ArrayList<>();
    private final Path directory;
    private Process process;

    /** Not yet started. The arguments are those of redis-server. */
    public RedisProcess(String... arguments) {
        directory = Tests.get(() -> Files.createTempDirectory("limiter-redis"));
        Path config = Tests.get(() -> Files.createFile(directory.resolve("redis.conf")));
        command.addAll(List.of(EXECUTABLE, config.toString(), "--port", "" + port, "--bind", "127.0.0.1"));
        command.addAll(List.of(arguments));
        if (!command.contains("--sentinel")) {
            command.addAll(List.of("--save", "", "--repl-diskless-sync-delay", "0"));
        }
    }

    public static RedisProcess started(String... arguments) {
        return new RedisProcess(arguments).start();
    }

    /** Below the ephemeral range, as is Cluster's bus 10,000 above it, so no client socket takes it meanwhile. */
    public static int freePort() {
        return IntStream.generate(NEXT_PORT::incrementAndGet)
                .filter(port -> isFree(port) && isFree(port + 10_000))
                .findFirst()
                .orElseThrow();
    }

    /** The binary that embedded-redis bundles may not have it. */
    public static boolean hasTls() {
        try (RedisProcess redis = started()) {
            return !redis.ask(client -> client.configGet("tls-port")).isEmpty();
        }
    }

    public RedisProcess start() {
        process = Tests.get(() -> new ProcessBuilder(command)
                .directory(directory.toFile())
                .redirectErrorStream(true)
                .redirectOutput(directory.resolve("log").toFile())
                .start());
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
        Tests.untilListening(port);
        return this;
    }

    public int port() {
        return port;
    }

    public String address() {
        return "127.0.0.1:" + port;
    }

    public <T> T ask(Function<Jedis, T> question) {
        try (Jedis redis = new Jedis("127.0.0.1", port)) {
            return question.apply(redis);
        }
    }

    public void freeze() {
        signal("STOP");
    }

    public void thaw() {
        signal("CONT");
    }

    public void kill() {
        if (process != null) {
            process.destroyForcibly().onExit().join();
        }
    }

    @Override
    public void close() {
        kill();
        FileSystemUtils.deleteRecursively(directory.toFile());
    }

    private void signal(String name) {
        int status = Tests.get(() -> new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid())
                .start()
                .waitFor());
        assertThat(status).isZero();
    }

    private static boolean isFree(int port) {
        try (ServerSocket socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            return socket.isBound();
        } catch (IOException _) {
            return false;
        }
    }

    private static String findExecutable() {
        Callable<File> bundled = ExecutableProvider.newJarResourceProvider()::get;
        try {
            boolean wanted = Boolean.getBoolean("redis.bundled");
            return (wanted
                            ? Tests.get(bundled)
                            : ExecutableProvider.newExecutableInPath("redis-server")
                                    .get())
                    .getPath();
        } catch (IOException _) {
            return Tests.get(bundled).getPath();
        }
    }
}
