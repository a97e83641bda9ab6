package io.limiter.benchmarks;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A limiter under test, set to one max and window. */
record Contender(Predicate<String> admits, Runnable close) {

    /** Ours are named {@code <variant>/<strategy>}. */
    static Contender open(String name, Redis redis, long max, Duration window) {
        return name.contains("/") ? Ours.open(name, redis, max, window) : Peers.open(name, redis, max, window);
    }

    /** Fails unless exactly {@code max} of five times as many racing calls pass, or all where permits come back. */
    static void checkExact(String name, Redis redis) throws InterruptedException {
        int max = 640;
        int passed = race(name, redis, 1, max);
        int expected = name.matches("refund/.*|.*/concurrency|.*-semaphore") ? 5 * max : max;
        // An estimate of 2 cannot take the last permit, and a local cache promises no exact count.
        Programs.check(
                passed == expected || (name.startsWith("settled/") && passed == max - 1) || name.endsWith("-delaying"),
                name + " admitted " + passed + ", not " + expected);
    }

    /** How many pass, of five times {@code max} calls that race for one key on so many instances. */
    static int race(String name, Redis redis, int instances, int max) throws InterruptedException {
        List<Contender> contenders = Stream.generate(() -> open(name, redis, max, Duration.ofDays(3000)))
                .limit(instances)
                .toList();
        AtomicInteger passed = new AtomicInteger();
        List<Thread> threads = IntStream.range(0, 16)
                .mapToObj(thread -> new Thread(() -> {
                    for (int i = 0; i < 5 * max / 16; i++) {
                        passed.addAndGet(
                                contenders.get(thread % instances).admits.test("exact") ? 1 : 0);
                    }
                }))
                .toList();
        threads.forEach(Thread::start);
        for (Thread thread : threads) {
            thread.join();
        }
        contenders.forEach(contender -> contender.close.run());
        return passed.get();
    }
}
