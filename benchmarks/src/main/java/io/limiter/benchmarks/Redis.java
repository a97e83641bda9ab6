package io.limiter.benchmarks;

import io.limiter.relay.LatencyRelay;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import redis.clients.jedis.Jedis;

/**
 * The Redis of a run, on loopback: one node, or the shards of a Cluster.
 *
 * @param port where the limiters connect, which may be a relay
 */
record Redis(int port, List<Integer> ports) {

    Redis(List<Integer> ports) {
        this(ports.getFirst(), ports);
    }

    static final String HOST = "127.0.0.1";

    static Redis start(int nodes) throws IOException, InterruptedException {
        List<Integer> ports = new ArrayList<>();
        while (ports.size() < nodes) {
            int port = Programs.freePort();
            Programs.background(List.of(
                    "redis-server",
                    "--port",
                    "" + port,
                    "--bind",
                    HOST,
                    "--save",
                    "",
                    "--dir",
                    Files.createTempDirectory(Path.of("benchmarks/target"), "redis")
                            .toString(),
                    "--cluster-enabled",
                    nodes > 1 ? "yes" : "no"));
            Programs.await(() -> Programs.isListening(port));
            ports.add(port);
        }
        Redis redis = new Redis(ports);
        if (nodes > 1) {
            Programs.output(
                    List.of(("redis-cli --cluster-yes --cluster create " + redis.addresses(" ")).split(" ", -1)));
            Programs.await(() -> redis.each(Jedis::clusterInfo).stream().allMatch(info -> info.contains("state:ok")));
        }
        return redis;
    }

    static Redis parse(String text) {
        List<Integer> all =
                Pattern.compile("-").splitAsStream(text).map(Integer::valueOf).toList();
        return new Redis(all.get(0), all.subList(1, all.size()));
    }

    String format() {
        return port + "-" + ports.stream().map(String::valueOf).collect(Collectors.joining("-"));
    }

    /** The same node, so much further away, for as long as this JVM runs. */
    Redis delayedBy(Duration delay) throws IOException {
        return new Redis(new LatencyRelay(port, delay).port(), ports);
    }

    boolean isDelayed() {
        return !ports.contains(port);
    }

    boolean isCluster() {
        return ports.size() > 1;
    }

    String addresses(String separator) {
        return ports.stream().map(port -> HOST + ":" + port).collect(Collectors.joining(separator));
    }

    <T> List<T> each(Function<Jedis, T> question) {
        return ports.stream()
                .map(port -> {
                    try (Jedis redis = new Jedis(HOST, port, 60_000)) {
                        return question.apply(redis);
                    }
                })
                .toList();
    }

    /** The sum, over all nodes, of the numbers in INFO that follow a match of {@code label}. */
    double info(String label) {
        return each(redis -> redis.info("all")).stream()
                .flatMap(info -> Pattern.compile("(?m)^" + label + "([\\d.]+)")
                        .matcher(info)
                        .results())
                .mapToDouble(match -> Double.parseDouble(match.group(1)))
                .sum();
    }

    double scriptCalls() {
        return info("cmdstat_eval(?:sha)?:calls=");
    }

    void flush() {
        each(Jedis::flushAll);
    }

    void stop() {
        each(redis -> {
            redis.shutdown();
            return true;
        });
    }
}
