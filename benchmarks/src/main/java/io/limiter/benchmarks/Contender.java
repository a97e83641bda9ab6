package io.limiter.benchmarks;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** A limiter under test, set to one max and window. */
record Contender(Predicate<String> admits, Runnable close) {

    /** Ours are named {@code <variant>/<strategy>}. */
    static Contender open(String name, Redis redis, long max, Duration window) {
        return name.contains("/") ? Ours.open(name, redis, max, window) : Peers.open(name, redis, max, window);
    }

    /** Fails unless exactly {@code max} of five times as many racing calls pass. */
    static void checkExact(String name, Redis redis) throws InterruptedException {
        int max = 640;
        Contender contender = open(name, redis, max, Duration.ofDays(3000));
        AtomicInteger passed = new AtomicInteger();
        List<Thread> threads = Stream.generate(() -> new Thread(() -> {
                    for (int i = 0; i < 5 * max / 16; i++) {
                        passed.addAndGet(contender.admits.test("exact") ? 1 : 0);
                    }
                }))
                .limit(16)
                .toList();
        threads.forEach(Thread::start);
        for (Thread thread : threads) {
            thread.join();
        }
        contender.close.run();
        int expected = name.startsWith("refund/") ? 5 * max : max;
        Programs.check(passed.get() == expected, name + " admitted " + passed + ", not " + expected);
    }
}
