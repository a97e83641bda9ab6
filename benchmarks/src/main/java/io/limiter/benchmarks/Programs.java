package io.limiter.benchmarks;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Starts and waits for the other programs of a run. */
final class Programs {

    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private Programs() {}

    /** Runs a program to its end, and returns what it printed. */
    static String output(List<String> command) throws IOException, InterruptedException {
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        check(process.waitFor() == 0, command.getFirst() + " failed: " + output);
        return output;
    }

    /** Starts a program that ends with this JVM at the latest. */
    static Process background(List<String> command) throws IOException {
        Process process = new ProcessBuilder(command)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
        return process;
    }

    /** The command for a main class of this module. */
    static List<String> java(Class<?> main, List<String> arguments) {
        return Stream.concat(
                        Stream.of(
                                System.getProperty("java.home") + "/bin/java",
                                "-Xms1g",
                                "-Xmx1g",
                                "-XX:+AlwaysPreTouch",
                                "-XX:+UseParallelGC",
                                "-cp",
                                System.getProperty("java.class.path"),
                                main.getName()),
                        arguments.stream())
                .toList();
    }

    static int freePort() {
        for (int port = ThreadLocalRandom.current().nextInt(21_000, 22_000); ; port++) {
            if (!isListening(port) && !isListening(port + 10_000)) {
                return port;
            }
        }
    }

    static boolean isListening(int port) {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            return socket.isConnected();
        } catch (IOException _) {
            return false;
        }
    }

    static void await(BooleanSupplier condition) {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            check(System.nanoTime() - start < PATIENCE.toNanos(), "gave up waiting");
            LockSupport.parkNanos(Duration.ofMillis(10).toNanos());
        }
    }

    static void check(boolean condition, String problem) {
        if (!condition) {
            throw new IllegalStateException(problem);
        }
    }

    /** The first group of the first match. */
    static String find(String regex, String text) {
        Matcher matcher = Pattern.compile(regex).matcher(text);
        check(matcher.find(), "no " + regex + " in " + text);
        return matcher.group(1);
    }
}
