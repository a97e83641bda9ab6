package io.limiter.redis;

import io.limiter.limits.RefusalLog;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Keeps the most refused keys in Redis. Each addition is one command, however many limits and keys it has. */
public final class RedisRefusalLog implements RefusalLog {

    private static final Log LOG = LogFactory.getLog(RedisRefusalLog.class);
    private static final String RIGHTS = "+eval +zadd +zremrangebyrank +pexpire +zrange";
    private static final long PAUSE_AFTER_DENIAL_MILLIS = 60_000;

    private final String script = Scripts.source("refused-keys");
    private final SideChannel redis;
    private volatile @Nullable Denial denial;

    private record Denial(SideChannel.Failure failure, long retryAt) {}

    public RedisRefusalLog(RedisStore store) {
        this.redis = new SideChannel(store, store.keys().shared("refused"));
    }

    @Override
    public void add(Map<String, List<Refusals>> byLimit, long nowMillis) {
        if (byLimit.isEmpty() || denialAt(nowMillis) != null) {
            return;
        }
        long minute = RefusalLog.minuteOf(nowMillis);
        List<String> keys = new ArrayList<>(List.of(redis.key()));
        List<Object> arguments =
                new ArrayList<>(List.of("add", TimeUnit.MINUTES.toMillis(minute + MINUTES) - nowMillis, KEYS_KEPT));
        byLimit.forEach((limit, added) -> {
            keys.add(key(limit, minute));
            arguments.add(added.size());
            added.forEach(refusals -> arguments.addAll(List.of(refusals.count(), refusals.key())));
        });
        redis.send(SideChannel.eval(script, keys, arguments)).whenComplete((reply, thrown) -> {
            SideChannel.Failure failure =
                    new SideChannel.Failure(thrown == null ? reply.getFirst() : thrown.getMessage());
            // The user may never have asked for this feature, so only the endpoint's answer says what it lacks.
            if (failure.isDenied()) {
                denial = new Denial(failure, nowMillis + PAUSE_AFTER_DENIAL_MILLIS);
                LOG.debug("The most refused keys are not stored: " + failure.explain(RIGHTS));
            }
        });
    }

    @Override
    public List<Refusals> read(String limit, long nowMillis) {
        long minute = RefusalLog.minuteOf(nowMillis);
        List<String> keys = new ArrayList<>(List.of(redis.key()));
        // The next minute too, for an instance whose clock is ahead.
        LongStream.rangeClosed(minute - MINUTES + 1, minute + 1).forEach(each -> keys.add(key(limit, each)));
        try {
            List<String> reply = redis.ask(SideChannel.eval(script, keys, List.of("read")));
            SideChannel.Failure denied = denialAt(nowMillis);
            if (denied != null) {
                throw denied;
            }
            List<Refusals> all = new ArrayList<>();
            for (int i = 0; i < reply.size(); i += 2) {
                all.add(new Refusals(reply.get(i), (long) Double.parseDouble(reply.get(i + 1))));
            }
            return all;
        } catch (SideChannel.Failure e) {
            throw e.toUnavailable(limit, RIGHTS);
        }
    }

    private SideChannel.@Nullable Failure denialAt(long nowMillis) {
        Denial last = denial;
        return last != null && nowMillis < last.retryAt ? last.failure : null;
    }

    private String key(String limit, long minute) {
        return redis.key() + ":" + KeyFormat.limitSegment(limit) + ":" + minute;
    }
}
