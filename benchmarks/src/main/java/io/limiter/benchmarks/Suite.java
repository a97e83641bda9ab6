package io.limiter.benchmarks;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.openjdk.jmh.runner.RunnerException;

/**
 * Runs the parts that its arguments name, or all of them, and writes their tables into docs/performance.md. An
 * argument such as {@code MANY:64:lua,annotation/fixed-window} or {@code http:mvc} runs just that, and only prints.
 * With {@code far:} in front, Redis is 1 ms away.
 */
public final class Suite {

    private static final List<String> PARTS = List.of(
            "headline",
            "network",
            "strategies",
            "wide",
            "cluster",
            "instances",
            "http",
            "memory",
            "holds",
            "outage",
            "startup");
    private static final int CHARTED = 4;
    private static final Duration NETWORK_DELAY = Duration.ofMillis(1);
    private static final String OURS = "annotation/fixed-window";
    private static final String SLIDING = "annotation/sliding-window";
    private static final String BUCKET = "annotation/token-bucket";
    private static final String LOG = "annotation/sliding-log";
    private static final String STACKED = "stacked/fixed-window";
    private static final String UNFETCHED = "no-prefetch/fixed-window";
    private static final String BATCHING = "bucket4j-batching";

    /** These run on loopback and with Redis a network away. The chart shows the first four. */
    private static final List<Race> HEADLINE = List.of(
            new Race(Load.MANY, 64, BATCHING, "lua", OURS),
            new Race(Load.HOT, 64, BATCHING, "bucket4j-delaying", OURS, SLIDING, BUCKET, STACKED, LOG, UNFETCHED),
            new Race(Load.EXHAUSTED, 64, BATCHING, OURS),
            new Race(Load.REALISTIC, 64, BATCHING, OURS),
            new Race(Load.HUNDRED, 64, BATCHING, OURS, SLIDING, BUCKET, STACKED),
            new Race(Load.SKEWED, 64, BATCHING, OURS),
            new Race(Load.MANY, 8, BATCHING, "lua", OURS),
            new Race(Load.MANY, 1, "bucket4j", "lua", OURS),
            new Race(Load.MANY, 64, "redisson-semaphore", "annotation/concurrency"));

    private static final Race PACED = new Race(Load.PACED, 64, BATCHING, "lua", OURS);
    private static final List<Race> STRATEGIES = List.of(
            new Race(
                    Load.MANY,
                    64,
                    "bucket4j",
                    OURS,
                    BUCKET,
                    SLIDING,
                    "bean/fixed-window",
                    STACKED,
                    "refund/fixed-window",
                    "settled/fixed-window",
                    "overrides/fixed-window",
                    "jedis/fixed-window"),
            new Race(Load.MANY, 64, "redisson", LOG),
            new Race(Load.MANY, 64, "incr-ttl", "annotation/ttl-repair"),
            new Race(Load.MANY, 64, "incr-bucket", "annotation/time-bucket"));
    private static final List<Race> WIDE = List.of(
            new Race(Load.MANY, 1000, BATCHING, OURS),
            new Race(Load.HOT, 8, BATCHING, OURS, UNFETCHED),
            new Race(Load.HOT, 1000, BATCHING, OURS, UNFETCHED),
            new Race(Load.MILLION, 64, "bucket4j", OURS),
            new Race(Load.LONG_LOG, 64, "redisson", LOG));

    private Suite() {}

    public static void main(String[] arguments) throws Exception {
        Redis redis = Redis.start(1);
        for (String part : arguments.length == 0 ? PARTS : List.of(arguments)) {
            Table table = run(part, redis);
            System.out.println("\n" + table);
            if (PARTS.contains(part)) {
                table.publish(part);
            }
        }
        System.exit(0);
    }

    static String label(String contender) {
        String[] parts = contender.split("/", -1);
        if (parts.length == 2) {
            return "limiter `" + parts[1] + "`" + (parts[0].equals("annotation") ? "" : ", " + parts[0]);
        }
        return switch (contender) {
            case "bucket4j" -> "Bucket4j";
            case BATCHING -> "Bucket4j with batching";
            case "bucket4j-delaying" -> "Bucket4j with a local cache";
            case "redisson" -> "Redisson";
            case "redisson-semaphore" -> "Redisson's semaphore";
            case "lua" -> "Hand-written Lua";
            case "incr-ttl" -> "Hand-written `INCR`, `PTTL`";
            default -> "Hand-written `INCR`, `PEXPIRE`";
        };
    }

    private static Table run(String part, Redis redis) throws IOException, InterruptedException, RunnerException {
        String[] words = part.split(":", -1);
        Chart chart = new Chart();
        return switch (words[0]) {
            case "headline" -> {
                Table table = races(HEADLINE, redis, chart);
                chart.publish();
                yield table;
            }
            case "cluster" -> {
                Redis cluster = Redis.start(3);
                Table table = races(List.of(new Race(Load.MANY, 64, BATCHING, OURS)), cluster, chart);
                cluster.stop();
                yield table;
            }
            case "network" ->
                races(
                        Stream.concat(HEADLINE.stream(), Stream.of(PACED)).toList(),
                        redis.delayedBy(NETWORK_DELAY),
                        chart);
            case "far" -> run(part.substring("far:".length()), redis.delayedBy(NETWORK_DELAY));
            case "strategies" -> races(STRATEGIES, redis, chart);
            case "wide" -> races(WIDE, redis, chart);
            case "http" -> new HttpRace(redis).run(server -> words.length == 1 || words[1].equals(server));
            case "instances" -> new Probes(redis).instances();
            case "memory" -> new Probes(redis).memory();
            case "holds" -> new Probes(redis).holds();
            case "outage" -> new Probes(redis).outage();
            case "startup" -> Startup.measure(redis);
            default ->
                races(
                        List.of(new Race(Load.valueOf(words[0]), Integer.parseInt(words[1]), words[2].split(",", -1))),
                        redis,
                        chart);
        };
    }

    private static Table races(List<Race> races, Redis redis, Chart chart) throws IOException, RunnerException {
        Table table = new Table(
                "Workload",
                "Limiter",
                "Decisions/s",
                "Ratio",
                "Median ms",
                "p99 ms",
                "Redis CPU µs each",
                "Script calls/s");
        for (Race race : races) {
            List<Race.Result> results = race.run(redis);
            if (races.indexOf(race) < CHARTED) {
                chart.add(race.title(), results);
            }
            for (Race.Result result : results) {
                table.add(
                        race.title(),
                        label(result.contender()),
                        Math.round(result.perSecond()),
                        result.perSecond() / results.getFirst().perSecond(),
                        result.medianMillis(),
                        result.p99Millis(),
                        result.redisMicros(),
                        Math.round(result.scriptsPerSecond()));
            }
        }
        return table;
    }
}
