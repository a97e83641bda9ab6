package io.limiter.benchmarks;

import static java.util.Objects.requireNonNull;

import io.limiter.benchmarks.HttpSetup.Case;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Requests a second by wrk, as a share of the same server's endpoint with no limit. */
final class HttpRace {

    private static final int WARM_UP_SECONDS = Integer.getInteger("http.warmup", 40);
    private static final int MEASURED_SECONDS = Integer.getInteger("http.measure", 2);
    private static final int ROUNDS = Integer.getInteger("http.rounds", 9);
    private static final int CONNECTIONS = 64;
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

    private record Turn(HttpSetup setup, Case one) {}

    private record Result(double perSecond, double p99Millis, double scriptsPerSecond) {}

    private final Table table = new Table(
            "Server", "Workload", "Requests/s", "p99 ms", "Share of no limit", "Ratio to Bucket4j", "Script calls/s");
    private final Redis redis;
    private final Path script;

    HttpRace(Redis redis) throws IOException {
        this.redis = redis;
        this.script = Files.writeString(Path.of("benchmarks/target/keys.lua"), SCRIPT);
    }

    Table run(Predicate<String> wanted) throws IOException, InterruptedException {
        for (Map.Entry<String, List<HttpSetup>> race : HttpSetup.races().entrySet()) {
            if (wanted.test(race.getKey())) {
                report(race.getValue(), measure(race.getValue()));
            }
        }
        return table;
    }

    // The servers and their cases take turns, so that drift in the machine or the compiler touches them alike.
    private Map<Turn, List<Result>> measure(List<HttpSetup> setups) throws IOException, InterruptedException {
        redis.flush();
        Map<Turn, List<Result>> results = new HashMap<>();
        Map<HttpSetup, HttpServer> servers = new HashMap<>();
        try {
            for (HttpSetup setup : setups) {
                servers.put(setup, HttpServer.start(redis, setup.arguments()));
            }
            for (int round = -2; round < ROUNDS; round++) {
                for (HttpSetup setup : setups) {
                    int seconds = round < 0
                            ? Math.max(1, WARM_UP_SECONDS / 2 / setup.cases().size())
                            : MEASURED_SECONDS;
                    for (Case one : setup.cases()) {
                        Result result = wrk(requireNonNull(servers.get(setup)), one, seconds, round == -2);
                        if (round >= 0) {
                            results.computeIfAbsent(new Turn(setup, one), _ -> new ArrayList<>())
                                    .add(result);
                        }
                    }
                }
            }
        } finally {
            servers.values().forEach(HttpServer::close);
        }
        return results;
    }

    private void report(List<HttpSetup> setups, Map<Turn, List<Result>> results) {
        for (HttpSetup setup : setups) {
            double unlimited = median(results.get(new Turn(setup, setup.cases().getFirst()))).perSecond;
            for (Case one : setup.cases()) {
                Result median = median(results.get(new Turn(setup, one)));
                table.add(
                        setup.title(),
                        one.title(),
                        Math.round(median.perSecond),
                        median.p99Millis,
                        median.perSecond / unlimited,
                        setup.equals(setups.getFirst())
                                ? ""
                                : median.perSecond / median(results.get(new Turn(setups.getFirst(), one))).perSecond,
                        Math.round(median.scriptsPerSecond));
            }
        }
    }

    private Result wrk(HttpServer server, Case one, int seconds, boolean first)
            throws IOException, InterruptedException {
        if (one.patterns() != null) {
            server.setPatterns(one.patterns());
        }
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
                server.url(one.path()),
                "--",
                "" + one.keys()));
        long[] numbers = Pattern.compile(" ")
                .splitAsStream(Programs.find("RESULT (.*)", output))
                .mapToLong(Long::parseLong)
                .toArray();
        long ran = settledRuns(server) - before;
        boolean right = one.path().endsWith("spent")
                ? ran == (first ? HttpSetup.SPENT_MAX : 0)
                : numbers[2] == 0 && ran >= numbers[0];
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

    private static Result median(@Nullable List<Result> rounds) {
        return requireNonNull(rounds).stream()
                .sorted(Comparator.comparingDouble(Result::perSecond))
                .toList()
                .get(rounds.size() / 2);
    }
}
