package io.limiter.benchmarks;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.Recorder;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.runner.IterationType;

/** Decisions a second, by JMH. It also times one call in 16, and watches Redis, over the measured iterations. */
@State(Scope.Benchmark)
@SuppressWarnings("NullAway.Init") // JMH sets the parameters and calls the setup.
public class Decisions {

    /** Where the fork leaves what JMH does not carry: the median wait, p99, Redis CPU per decision, and script calls a second. */
    static final Path EXTRAS = Path.of("benchmarks/target/extras");

    private static final Duration LONE_WARM_UP = Duration.ofSeconds(4);
    private static final int TIMED_ONE_IN = 16;

    @Param("annotation/fixed-window")
    public String contender;

    @Param("MANY")
    public String load;

    @Param("6379")
    public String ports;

    private final LongAdder admitted = new LongAdder();
    private final LongAdder refused = new LongAdder();
    private final Recorder nanos = new Recorder(3);
    private final AtomicLong nextCall = new AtomicLong();
    private Redis redis;
    private Load chosen;
    private Contender limiter;
    private String[] users;
    private long startedAt;
    private double @Nullable [] before;

    @Setup
    public void open() throws InterruptedException {
        redis = Redis.parse(ports);
        redis.flush();
        Contender.checkExact(contender, redis);
        chosen = Load.valueOf(load);
        users = IntStream.range(0, chosen.keys()).mapToObj(i -> "user-" + i).toArray(String[]::new);
        limiter = chosen.open(contender, redis);
        startedAt = System.nanoTime();
        nextCall.set(startedAt);
        // One thread first: with many that never wait, two cores leave the compiler no time.
        while (System.nanoTime() - startedAt < LONE_WARM_UP.toNanos()) {
            decide();
        }
    }

    @Setup(Level.Iteration)
    public void mark(IterationParams iteration) {
        nextCall.set(System.nanoTime());
        if (chosen == Load.REALISTIC) {
            // Each phase is a new minute. Otherwise a fast limiter would use up the ordinary users' permits too.
            redis.flush();
            admitted.reset();
            refused.reset();
        }
        if (iteration.getType() == IterationType.MEASUREMENT && before == null) {
            nanos.reset();
            before = readings();
        }
    }

    @Benchmark
    public void decide() {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        String user = users[chosen.pick(random)];
        long gap = chosen.gapNanos(random);
        if (gap > 0) {
            LockSupport.parkNanos(nextCall.addAndGet(gap) - System.nanoTime());
        }
        long start = gap > 0 || random.nextInt(TIMED_ONE_IN) == 0 ? System.nanoTime() : 0;
        boolean passed = limiter.admits().test(user);
        if (start != 0) {
            nanos.recordValue(System.nanoTime() - start);
        }
        (passed ? admitted : refused).increment();
    }

    @TearDown
    public void close() throws IOException {
        double[] spent = readings();
        double[] first = requireNonNull(before);
        Arrays.setAll(spent, i -> spent[i] - first[i]);
        limiter.close().run();
        Programs.check(
                chosen.isRight(admitted.sum(), refused.sum(), Duration.ofNanos(System.nanoTime() - startedAt)),
                contender + " admitted " + admitted + " and refused " + refused);
        Histogram waits = nanos.getIntervalHistogram();
        Files.writeString(
                EXTRAS,
                waits.getValueAtPercentile(50) / 1e6 + " " + waits.getValueAtPercentile(99) / 1e6 + " "
                        + spent[2] * 1e6 / spent[1] + " " + spent[3] / spent[0]);
    }

    private double[] readings() {
        return new double[] {
            System.nanoTime() / 1e9,
            (double) (admitted.sum() + refused.sum()),
            redis.info("used_cpu_(?:sys|user):"),
            redis.scriptCalls()
        };
    }
}
