package io.limiter.redis;

import io.limiter.RateLimitOverrides;
import io.limiter.limits.OverrideTable.Target;
import io.limiter.redis.SideChannel.Failure;
import io.limiter.redis.client.Command;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Calls overrides.lua, and turns its times, which are Redis's, into this instance's. Each method blocks. */
final class OverrideScript {

    static final String RIGHTS =
            "+eval +time +pttl +pexpire +hget +hmget +hscan +hset +hdel +zadd +zcard +zrangebyscore +zrem";

    private static final long CLOCK_TRUSTED_MICROS = 1_000_000;

    private final String script = Scripts.source("clock") + Scripts.source("overrides");
    private final SideChannel redis;
    private final List<String> keys;
    private final LongSupplier clock;
    private volatile ClockReading reading = new ClockReading(0, 0);

    /** Redis's time when it ran a script, and this instance's when the reply came. */
    private record ClockReading(long redisMillis, long ownMicros) {}

    /** An override, or with no time left its removal. */
    record Entry(Target target, long max, long millisLeft) {}

    /**
     * What has happened since a mark.
     *
     * @param created tells this set of overrides from one that Redis has lost; empty if there is none
     * @param mark that of the last entry; if {@code entries} is null, the latest
     * @param entries null if the mark that was asked about is unknown, so that all must be read
     */
    record Changes(
            String created,
            String mark,
            boolean isLatest,
            @Nullable List<Entry> entries) {}

    enum Result {
        DONE,
        FULL,
        SKIPPED
    }

    OverrideScript(RedisStore store, LongSupplier clock) {
        this.redis = new SideChannel(store, store.keys().shared("overrides"));
        this.keys = List.of(redis.key(), redis.key() + ":ends");
        this.clock = clock;
    }

    /** Until there is a first override, this needs only a right that every strategy needs. */
    boolean hasChangedSince(String mark) throws Failure {
        return mark.isEmpty()
                ? !redis.ask(Command.of("PTTL", redis.key())).equals(List.of("-2"))
                : !redis.ask(Command.of("HGET", redis.key(), "~last")).equals(List.of(mark));
    }

    Changes changesSince(String mark) throws Failure {
        List<String> reply = run(List.of("changes", mark));
        String latest = reply.get(2);
        List<String> lines = reply.subList(3, reply.size());
        if (lines.equals(List.of("reload"))) {
            return new Changes(reply.get(1), latest, false, null);
        }
        List<Entry> entries = new ArrayList<>();
        String reached = mark;
        for (String line : lines) {
            String[] parts = line.split(" ", 3);
            reached = parts[0] + " " + parts[1];
            entries.add(entry(parts[2], reply.get(0)));
        }
        return new Changes(reply.get(1), reached, reached.equals(latest), entries);
    }

    /** Reads all overrides, in pages, so that Redis serves calls in between. */
    void scan(Consumer<Entry> each) throws Failure {
        String cursor = "0";
        do {
            List<String> reply = run(List.of("scan", cursor));
            cursor = reply.get(1);
            reply.subList(2, reply.size()).forEach(line -> each.accept(entry(line, reply.get(0))));
        } while (!cursor.equals("0"));
    }

    /** A write carries its deadline, so that a Redis that stalls does not apply it after its caller was told it failed. */
    List<Result> write(List<Entry> entries, boolean onlyIfMissing) throws Failure {
        if (clock.getAsLong() - reading.ownMicros > CLOCK_TRUSTED_MICROS) {
            run(List.of("time"));
        }
        ClockReading last = reading;
        long deadline = last.redisMillis + (clock.getAsLong() - last.ownMicros) / 1000 + redis.timeoutMillis();
        List<Object> arguments = new ArrayList<>(
                List.of("write", deadline, RateLimitOverrides.MOST_OVERRIDES, onlyIfMissing ? "missing" : "all"));
        entries.forEach(entry -> arguments.addAll(
                List.of(entry.target.limit() + " " + entry.target.key(), entry.max, entry.millisLeft)));
        List<String> reply = run(arguments);
        if (reply.contains("late")) {
            throw redis.late();
        }
        return reply.stream()
                .skip(1)
                .map(result -> Result.valueOf(result.toUpperCase(Locale.ROOT)))
                .toList();
    }

    private List<String> run(List<Object> arguments) throws Failure {
        List<String> reply = redis.ask(SideChannel.eval(script, keys, arguments));
        reading = new ClockReading(Long.parseLong(reply.getFirst()), clock.getAsLong());
        return reply;
    }

    private static Entry entry(String line, String now) {
        String[] parts = line.split(" ", 4);
        return new Entry(
                new Target(parts[0], parts[1]),
                Long.parseLong(parts[2]),
                Long.parseLong(parts[3]) - Long.parseLong(now));
    }
}
