package io.limiter.support;

import static org.awaitility.Awaitility.await;

import io.limiter.RateLimitExceededException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Waiting and racing, for all tests. */
public final class Tests {

    private static final Duration PATIENCE = Duration.ofSeconds(40);

    private Tests() {}

    public static <T> T get(Callable<T> work) {
        try {
            return work.call();
        } catch (RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    public static void until(Callable<Boolean> condition) {
        await().atMost(PATIENCE)
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(5))
                .ignoreExceptions()
                .until(condition);
    }

    /** Waits until the wall clock has reached this epoch millisecond. */
    public static void untilClock(long millis) {
        until(() -> System.currentTimeMillis() >= millis);
    }

    public static void untilListening(int port) {
        until(() -> {
            new Socket(InetAddress.getLoopbackAddress(), port).close();
            return true;
        });
    }

    /** A program on PATH, or where Debian keeps servers. */
    public static Optional<Path> program(String name) {
        return Stream.of((System.getenv("PATH") + ":/usr/sbin").split(":"))
                .map(directory -> Path.of(directory, name))
                .filter(Files::isExecutable)
                .findFirst();
    }

    /** Runs the calls from many threads that start together, and returns their results in order. */
    public static <T> List<T> race(int calls, IntFunction<T> call) {
        ExecutorService threads = Executors.newFixedThreadPool(Math.min(calls, 300));
        try {
            CountDownLatch go = new CountDownLatch(1);
            List<Future<T>> results = IntStream.range(0, calls)
                    .mapToObj(i -> threads.submit(() -> {
                        go.await();
                        return call.apply(i);
                    }))
                    .toList();
            go.countDown();
            return results.stream().map(result -> get(result::get)).toList();
        } finally {
            threads.shutdownNow();
        }
    }

    /** How many of these racing calls return true. */
    public static int count(int calls, IntPredicate call) {
        return Collections.frequency(race(calls, call::test), true);
    }

    /** How many of so many calls in a row a limited method lets through. */
    public static int passes(int calls, Runnable call) {
        return (int) IntStream.range(0, calls).filter(_ -> passes(call)).count();
    }

    public static boolean passes(Runnable call) {
        try {
            call.run();
            return true;
        } catch (RateLimitExceededException _) {
            return false;
        }
    }
}
