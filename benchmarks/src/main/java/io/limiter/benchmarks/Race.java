package io.limiter.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Contenders on one workload, each in a JVM of its own. The first is the one that the others are measured against. */
record Race(Load load, int threads, List<String> contenders) {

    /** Twice as long over a network, where one thread makes too few calls for the compiler to finish. */
    private static final int WARM_UP_SECONDS = Integer.getInteger("warmup", 7);

    private static final int MEASURED_SECONDS = Integer.getInteger("measure", 4);

    record Result(
            String contender,
            double perSecond,
            double medianMillis,
            double p99Millis,
            double redisMicros,
            double scriptsPerSecond) {}

    Race(Load load, int threads, String... contenders) {
        this(load, threads, List.of(contenders));
    }

    String title() {
        return String.format(Locale.ROOT, "%s, %,d thread%s", load.title(), threads, threads == 1 ? "" : "s");
    }

    List<Result> run(Redis redis) throws RunnerException, IOException {
        List<Result> results = new ArrayList<>();
        for (String contender : contenders) {
            double perSecond = new Runner(new OptionsBuilder()
                            .include(Decisions.class.getName())
                            .param("contender", contender)
                            .param("load", load.name())
                            .param("ports", redis.format())
                            .threads(threads)
                            .forks(1)
                            .jvmArgsAppend("-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch", "-XX:+UseParallelGC")
                            .warmupIterations(1)
                            .warmupTime(TimeValue.seconds(WARM_UP_SECONDS * (redis.isDelayed() ? 2L : 1)))
                            .measurementIterations(1)
                            .measurementTime(TimeValue.seconds(MEASURED_SECONDS))
                            .shouldFailOnError(true)
                            .verbosity(VerboseMode.SILENT)
                            .build())
                    .runSingle()
                    .getPrimaryResult()
                    .getScore();
            double[] extras = Pattern.compile(" ")
                    .splitAsStream(Files.readString(Decisions.EXTRAS))
                    .mapToDouble(Double::parseDouble)
                    .toArray();
            Result result = new Result(contender, perSecond, extras[0], extras[1], extras[2], extras[3]);
            System.out.println(title() + ": " + result);
            results.add(result);
        }
        return results;
    }
}
