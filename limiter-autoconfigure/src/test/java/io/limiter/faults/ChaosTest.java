package io.limiter.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.OnOutage;
import io.limiter.faults.Calls.End;
import io.limiter.redis.RedisStore;
import io.limiter.relay.LatencyRelay;
import io.limiter.support.App;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import redis.clients.jedis.args.ClientPauseMode;

/** Two instances under a seeded mix of latency, bursts and faults. */
class ChaosTest {

    private static final int MAX = 20_000;
    private static final Duration AGES = Duration.ofDays(3000);

    /** With Redis 20 ms away or more, the pipeline carries at most 19,000 sliding-log calls within the timeout. */
    private static final int TEN_TIMES_CAPACITY = 190_000;

    private enum Event {
        BURST,
        FREEZE,
        PAUSE,
        FULL,
        FLUSH,
        CUT
    }

    private final RedisProcess redis = RedisProcess.started();
    private final LatencyRelay relay = Tests.get(() -> new LatencyRelay(redis.port(), Duration.ZERO));
    private final App one = App.with().redis(relay.port()).start();
    private final List<App> apps = List.of(one, one.twin("spring.data.redis.client-type=jedis"));

    @AfterEach
    void stop() throws IOException {
        apps.forEach(App::close);
        relay.close();
        redis.close();
    }

    @ParameterizedTest
    @ValueSource(longs = {20270105, 7})
    void countsStayExactAndServiceReturns(long seed) throws IOException {
        Random random = new Random(seed);
        List<Event> events = new ArrayList<>(List.of(Event.values()));
        events.add(Event.BURST);
        Collections.shuffle(events, random);
        for (Event event : events) {
            relay.delay(Duration.ofMillis(List.of(1, 20, 150).get(random.nextInt(event == Event.BURST ? 1 : 0, 3))));
            String strategy = RedisStore.ATOMIC.get(random.nextInt(RedisStore.ATOMIC.size()));
            // Only a burst leaves Redis well. In the other events, a limit that falls back to memory may pass more.
            String limit = onBoth(strategy, MAX, event == Event.BURST ? OnOutage.LOCAL : OnOutage.DENY);
            Calls calls = new Calls();
            traffic(calls, limit, random);
            happen(event, calls, limit, random);

            long admitted = calls.count(End.ADMITTED);
            assertThat(calls.count(End.ADMITTED_WITHOUT_REDIS)).as("%s", event).isZero();
            assertThat(admitted).as("%s", event).isLessThanOrEqualTo(MAX);
            Tests.until(() -> apps.stream().allMatch(app -> app.faults().isEmpty()));
            Tests.until(() -> {
                long charged = MAX - one.limiter().peek(limit, "k").remaining();
                return event == Event.CUT ? charged >= admitted : charged == admitted;
            });
        }
    }

    private void happen(Event event, Calls calls, String limit, Random random) throws IOException {
        switch (event) {
            case BURST -> burst(calls, limit, apps.get(random.nextInt(2)));
            case FREEZE -> redis.freeze();
            case PAUSE -> redis.ask(admin -> admin.clientPause(900, ClientPauseMode.WRITE));
            case FULL -> redis.ask(admin -> admin.configSet("maxmemory", "1"));
            case FLUSH -> redis.ask(admin -> admin.scriptFlush());
            case CUT -> relay.cut();
        }
        traffic(calls, limit, random);
        calls.ends();
        if (event == Event.FREEZE) {
            redis.thaw();
        }
        redis.ask(admin -> admin.configSet("maxmemory", "0"));
        traffic(calls, limit, random);
    }

    private void burst(Calls calls, String limit, App app) {
        String flooded = onBoth("sliding-log", 1, OnOutage.LOCAL);
        String later = onBoth("sliding-log", MAX, OnOutage.LOCAL);
        Calls flood = new Calls();
        for (int key = 0; key < TEN_TIMES_CAPACITY; key++) {
            flood.add(app, flooded, key, 1);
            calls.add(app, limit, "k", key % 5 == 0 ? 1 : 0);
        }
        Tests.untilClock(System.currentTimeMillis() + 1000);
        assertThat(Calls.steady(app, later, 200).ends()).containsOnlyKeys(End.ADMITTED);
        assertThat(flood.ends()).containsOnlyKeys(End.ADMITTED, End.TURNED_AWAY);
    }

    private void traffic(Calls calls, String limit, Random random) {
        for (int wave = 0; wave < 10; wave++) {
            Tests.untilClock(System.currentTimeMillis() + random.nextInt(20));
            calls.add(apps.get(random.nextInt(2)), limit, "k", random.nextInt(1600));
        }
    }

    private String onBoth(String strategy, long max, OnOutage policy) {
        String limit = one.define(strategy, max, AGES, more -> more.onOutage(policy));
        apps.get(1).limiter().define(one.limiter().limit(limit));
        return limit;
    }
}
