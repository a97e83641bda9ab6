package io.limiter.benchmarks;

import io.limiter.Decision;
import io.limiter.RateLimit;
import io.limiter.RateLimiter;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** Measurements that are not rates. */
record Probes(Redis redis) {

    private static final int KEYS = 50_000;
    private static final int LONG_LOG = 100_000;

    /** What four instances admit together, where each may decide without Redis. */
    Table instances() throws InterruptedException {
        Table table = new Table("Limiter", "Admitted");
        for (String name : List.of(
                "bucket4j-delaying",
                "annotation/fixed-window",
                "annotation/sliding-window",
                "annotation/token-bucket")) {
            redis.flush();
            table.add(Suite.label(name), (long) Contender.race(name, redis, 4, 100_000));
        }
        return table;
    }

    Table memory() {
        Table table = new Table("Limiter", "Bytes per key", "Share of Bucket4j's");
        double peer = 0;
        for (String name : List.of(
                "bucket4j",
                "annotation/fixed-window",
                "annotation/token-bucket",
                "annotation/sliding-window",
                "annotation/sliding-log",
                "annotation/ttl-repair",
                "annotation/time-bucket")) {
            Contender contender = Contender.open(name, redis, 100, Duration.ofDays(30));
            Programs.check(contender.admits().test("warm"), name + " refused");
            redis.flush();
            double before = redis.info("used_memory:");
            IntStream.range(0, KEYS)
                    .parallel()
                    .forEach(i -> Programs.check(contender.admits().test("user-" + i), name + " refused"));
            double bytes = (redis.info("used_memory:") - before) / KEYS;
            int written =
                    redis.each(client -> client.keys("*user-*")).getFirst().size();
            Programs.check(written == KEYS, name + " wrote " + written + " keys for " + KEYS + " users");
            contender.close().run();
            peer = peer == 0 ? bytes : peer;
            table.add(Suite.label(name), Math.round(bytes), bytes / peer);
        }
        return table;
    }

    /** Redis's own timing of the heaviest script calls, with nothing else running. */
    Table holds() {
        Table table = new Table("Script calls", "Median ms", "p99 ms", "Longest ms");
        List<String> arguments = Ours.arguments(redis);
        try (ConfigurableApplicationContext context = new SpringApplicationBuilder(Ours.class)
                .web(WebApplicationType.NONE)
                .run(arguments.toArray(String[]::new))) {
            RateLimiter limiter = context.getBean(RateLimiter.class);
            for (String strategy : List.of("fixed-window", "sliding-window", "token-bucket", "sliding-log")) {
                limiter.define(RateLimit.builder(strategy)
                        .strategy(strategy)
                        .max(LONG_LOG)
                        .window(Duration.ofHours(1))
                        .build());
                timed(
                        table,
                        "Full batches, `" + strategy + "`",
                        () -> all(20_000, i -> limiter.tryAcquireAsync(strategy, i % 5000)));
            }
            List<Decision> grants = IntStream.range(0, LONG_LOG)
                    .mapToObj(_ -> limiter.tryAcquire("sliding-log", "long"))
                    .toList();
            timed(
                    table,
                    "Refusals of many costs by a log of 100,000 entries",
                    () -> all(2000, i -> limiter.tryAcquireAsync("sliding-log", "long", 1 + i * 49L, null)));
            timed(
                    table,
                    "Refunds from that log",
                    () -> all(2000, i -> limiter.refundAsync(grants.get(LONG_LOG - 100 - i))));
        }
        return table;
    }

    Table outage() throws IOException, InterruptedException {
        Table table = new Table("Redis frozen, MVC on Tomcat's 200 threads", "ms");
        String pid = Long.toString(Math.round(redis.info("process_id:")));
        List<String> arguments = List.of("--bucket4j.enabled=false");
        try (HttpServer server = HttpServer.start(redis, arguments)) {
            for (int i = 0; i < 30; i++) {
                slowest(server, "/ours/open", 300).join();
            }
            table.add(
                    "Slowest of 300 concurrent calls, before the freeze",
                    slowest(server, "/ours/open", 300).join());
            for (int calls : List.of(300, 150)) {
                Programs.output(List.of("sh", "-c", "kill -STOP " + pid));
                CompletableFuture<Long> limited = slowest(server, "/ours/open", calls);
                LockSupport.parkNanos(Duration.ofMillis(200).toNanos());
                long unlimited = slowest(server, "/none", 1).join();
                table.add("Slowest of " + calls + " concurrent calls", limited.join());
                table.add("An unlimited call, 200 ms into those " + calls, unlimited);
                table.add(
                        "A limited call after them",
                        slowest(server, "/ours/open", 1).join());
                Programs.output(List.of("sh", "-c", "kill -CONT " + pid));
                long thawed = System.nanoTime();
                Programs.await(() -> server.get("/ours/open?user=back" + calls)
                        .thenApply(_ -> redis.each(
                                        client -> client.exists("limiter:bench:http-app-open:f30d:{back" + calls + "}"))
                                .getFirst())
                        .join());
                table.add(
                        "From Redis's return until it counts again",
                        TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - thawed));
            }
        }
        return table;
    }

    private void timed(Table table, String title, Runnable work) {
        redis.each(client -> client.configSet(Map.of("slowlog-log-slower-than", "30", "slowlog-max-len", "100000"))
                + client.slowlogReset());
        work.run();
        long[] micros = redis.each(client -> client.slowlogGet(100_000)).getFirst().stream()
                .filter(entry -> entry.getArgs().getFirst().startsWith("EVAL"))
                .mapToLong(entry -> entry.getExecutionTime())
                .sorted()
                .toArray();
        redis.each(client -> client.configSet("slowlog-log-slower-than", "10000"));
        table.add(
                title,
                (double) micros[micros.length / 2] / 1e3,
                (double) micros[micros.length * 99 / 100] / 1e3,
                (double) micros[micros.length - 1] / 1e3);
    }

    private static void all(int calls, IntFunction<CompletableFuture<?>> call) {
        for (int from = 0; from < calls; from += 1000) {
            IntStream.range(from, from + 1000).mapToObj(call).toList().forEach(CompletableFuture::join);
        }
    }

    private static CompletableFuture<Long> slowest(HttpServer server, String path, int calls) {
        long start = System.nanoTime();
        return CompletableFuture.allOf(IntStream.range(0, calls)
                        .mapToObj(i -> server.get(path + "?user=" + i)
                                .thenAccept(response -> Programs.check(response.statusCode() == 200, response.body())))
                        .toArray(CompletableFuture[]::new))
                .thenApply(_ -> TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start));
    }
}
