package io.limiter.benchmarks;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Requests a second by wrk, as a share of the same server's endpoint with no limit. */
final class HttpRace {

    private static final int WARM_UP_SECONDS = Integer.getInteger("http.warmup", 40);
    private static final int MEASURED_SECONDS = Integer.getInteger("http.measure", 2);
    private static final int ROUNDS = 9;
    private static final int CONNECTIONS = 64;
    private static final int SPENT_MAX = 100;
    private static final String SCRIPT = """
            local requests, keys = {}, 0
            function init(arguments)
              keys = tonumber(arguments[1])
              for i = 1, keys do requests[i] = wrk.format(nil, wrk.path .. '?user=user-' .. i) end
            end
            function request() return requests[math.random(keys)] end
            function done(summary, latency)
              local e = summary.errors
              print(('RESULT %d %d %d %d %d'):format(summary.requests, summary.duration, e.status,
                e.connect + e.read + e.write, latency:percentile(99)))
            end
            """;

    private record Case(String title, String path, int keys) {}

    private record Result(double perSecond, double p99Millis, double scriptsPerSecond) {}

    private final Table table =
            new Table("Server", "Workload", "Requests/s", "p99 ms", "Share of no limit", "Script calls/s");
    private final Redis redis;
    private final Path script;

    HttpRace(Redis redis) throws IOException {
        this.redis = redis;
        this.script = Files.writeString(Path.of("benchmarks/target/keys.lua"), SCRIPT);
    }

    Table run(Predicate<String> wanted) throws IOException, InterruptedException {
        String java = System.getProperty("java.home");
        String java25 = System.getenv("JAVA25_HOME");
        String off = "--bucket4j.enabled=false";
        if (wanted.test("mvc")) {
            List<Case> cases = new ArrayList<>(cases("/none", "/ours"));
            cases.add(new Case(Load.HOT.title() + ", `prefetch`", "/ours/prefetch", 1));
            cases.add(new Case("No limit, but a sleep of 0.5 ms", "/none/sleep", Load.MANY.keys()));
            serve("MVC, limiter", java, List.of(off), cases);
        }
        if (wanted.test("peer")) {
            serve("MVC, Bucket4j's starter", java, bucket4j(), cases("/none", "/peer"));
        }
        if (wanted.test("webflux")) {
            serve(
                    "WebFlux, limiter",
                    java,
                    List.of(off, "--spring.main.web-application-type=reactive"),
                    cases("/mono/none", "/mono"));
        }
        if (wanted.test("virtual") && java25 != null) {
            serve(
                    "MVC on virtual threads, Java 25, limiter",
                    java25,
                    List.of(off, "--spring.threads.virtual.enabled=true"),
                    cases("/none", "/ours").subList(0, 2));
        }
        return table;
    }

    private static List<Case> cases(String unlimited, String limited) {
        return List.of(
                new Case("No limit", unlimited, Load.MANY.keys()),
                new Case(Load.MANY.title(), limited + "/open", Load.MANY.keys()),
                new Case(Load.HOT.title(), limited + "/open", 1),
                new Case(Load.EXHAUSTED.title(), limited + "/spent", 1));
    }

    private static List<String> bucket4j() {
        List<String> arguments = new ArrayList<>(List.of("--limiter.enabled=false"));
        List<String> paths = List.of("open", "spent");
        for (int i = 0; i < paths.size(); i++) {
            String filter = "--bucket4j.filters[" + i + "].";
            String bandwidth = filter + "rate-limits[0].bandwidths[0].";
            arguments.addAll(List.of(
                    filter + "id=" + paths.get(i),
                    filter + "cache-name=buckets",
                    filter + "url=/peer/" + paths.get(i),
                    filter + "rate-limits[0].cache-key=getParameter('user')",
                    bandwidth + "capacity=" + (i == 0 ? 1_000_000_000 : SPENT_MAX),
                    bandwidth + "time=30",
                    bandwidth + "unit=days",
                    bandwidth + "refill-speed=interval"));
        }
        return arguments;
    }

    // The cases take turns, so that drift in the machine or the compiler touches them alike.
    private void serve(String title, String javaHome, List<String> arguments, List<Case> cases)
            throws IOException, InterruptedException {
        redis.flush();
        Map<Case, List<Result>> results = new LinkedHashMap<>();
        try (HttpServer server = HttpServer.start(javaHome, redis, arguments)) {
            for (int round = -2; round < ROUNDS; round++) {
                for (Case one : cases) {
                    Result result = wrk(
                            server,
                            one,
                            round < 0 ? WARM_UP_SECONDS / 2 / cases.size() : MEASURED_SECONDS,
                            round == -2);
                    if (round >= 0) {
                        results.computeIfAbsent(one, key -> new ArrayList<>()).add(result);
                    }
                }
            }
        }
        double unlimited = median(requireNonNull(results.get(cases.get(0)))).perSecond;
        results.forEach((one, rounds) -> {
            Result median = median(rounds);
            table.add(
                    title,
                    one.title,
                    Math.round(median.perSecond),
                    median.p99Millis,
                    median.perSecond / unlimited,
                    Math.round(median.scriptsPerSecond));
        });
    }

    private Result wrk(HttpServer server, Case one, int seconds, boolean first)
            throws IOException, InterruptedException {
        long before = settledRuns(server);
        double scriptsBefore = redis.scriptCalls();
        String output = Programs.output(List.of(
                "wrk",
                "-t1",
                "-c" + CONNECTIONS,
                "-d" + seconds + "s",
                "--timeout",
                "30s",
                "-s",
                script.toString(),
                server.url(one.path),
                "--",
                "" + one.keys));
        long[] numbers = Pattern.compile(" ")
                .splitAsStream(Programs.find("RESULT (.*)", output))
                .mapToLong(Long::parseLong)
                .toArray();
        long ran = settledRuns(server) - before;
        boolean right =
                one.path.endsWith("spent") ? ran == (first ? SPENT_MAX : 0) : numbers[2] == 0 && ran >= numbers[0];
        Programs.check(right, one + " ran " + ran + " times: " + output);
        double elapsed = (double) numbers[1] / 1e6;
        return new Result(
                (double) numbers[0] / elapsed,
                (double) numbers[4] / 1e3,
                (redis.scriptCalls() - scriptsBefore) / elapsed);
    }

    // wrk leaves requests in flight when it stops.
    private static long settledRuns(HttpServer server) {
        long runs = -1;
        for (long now = server.runs(); now != runs; now = server.runs()) {
            runs = now;
            LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
        }
        return runs;
    }

    private static Result median(List<Result> rounds) {
        return rounds.stream()
                .sorted(Comparator.comparingDouble(Result::perSecond))
                .toList()
                .get(rounds.size() / 2);
    }
}
