package io.limiter.redis;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.RateLimit;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.lifecycle.AfterContainer;

/** Calls that share a script call get the answers that they would have got one by one. */
class BatchPropertiesTest {

    private static final HandSetClock CLOCK = new HandSetClock();
    private static final List<RateLimit> LIMITS = Stream.of(
                    "fixed-window", "sliding-window", "sliding-log", "token-bucket")
            .flatMap(strategy -> Stream.of(
                    limit(strategy, "plain").build(),
                    limit(strategy, "shadow").shadow(true).build(),
                    limit(strategy, "penalty").penalty(Duration.ofSeconds(90)).build()))
            .toList();

    private static RateLimit.Builder limit(String strategy, String kind) {
        return RateLimit.builder(strategy + "-" + kind)
                .strategy(strategy)
                .max(6)
                .window(Duration.ofMinutes(1));
    }

    @AfterContainer
    static void stop() {
        CLOCK.close();
        assertThat(CLOCK.largestTrip()).as("calls shared a trip").isGreaterThan(1);
    }

    @Property(tries = 150, seed = "20270105", shrinking = ShrinkingMode.OFF)
    void aBatchAnswersAsLoneCallsDo(@ForAll long seed) {
        assertThat(play(new Random(seed), true)).isEqualTo(play(new Random(seed), false));
    }

    // The refunds give the counters consecutive places among the script's keys, which lets their steps be joined.
    @Example
    void keysThatFollowEachOtherKeepTheirOwnPenalties() {
        RateLimit limit = limit("fixed-window", "neighbours")
                .penalty(Duration.ofSeconds(90))
                .build();
        for (int round = 0; round < 20; round++) {
            Claim offender = new Claim(limit, "offender" + round, 1, 1);
            Claim newcomer = new Claim(limit, "newcomer" + round, 1, 1);
            CLOCK.acquire(offender);
            CLOCK.strategy().acquire(offender);
            CLOCK.strategy().refund(offender, 0);
            CLOCK.strategy().refund(newcomer, 0);
            CLOCK.strategy().acquire(offender);
            assertThat(CLOCK.acquire(newcomer).allowed()).isTrue();
        }
    }

    @Example
    void aCallThatFollowsARefusedStackIsCharged() {
        RateLimit spent = limit("fixed-window", "spent").build();
        RateLimit open = limit("fixed-window", "open").build();
        for (int round = 0; round < 20; round++) {
            Claim first = new Claim(spent, "stack" + round, 1, 1);
            CLOCK.strategy().acquire(first);
            CLOCK.strategy().acquire(first);
            CLOCK.strategy().acquireAll(List.of(first, new Claim(open, "stack" + round, 6, 1)));
            assertThat(CLOCK.acquire(new Claim(open, "lone" + round, 6, 1)).remaining())
                    .isEqualTo(5);
        }
    }

    private static List<Object> play(Random random, boolean batched) {
        String prefix = UUID.randomUUID().toString();
        List<RateLimit> limits = random.ints(0, LIMITS.size())
                .distinct()
                .limit(3)
                .mapToObj(LIMITS::get)
                .toList();
        List<Object> answers = new ArrayList<>();
        Deque<Map.Entry<Claim, Long>> grants = new ArrayDeque<>();
        long now = HandSetClock.START;
        for (int round = 0; round < 4; round++) {
            now += random.nextLong(45_000_000);
            CLOCK.set(now);
            List<List<Claim>> calls = calls(random, limits, prefix);
            List<CompletableFuture<List<Count>>> counts = new ArrayList<>();
            for (List<Claim> call : calls) {
                if (random.nextInt(6) == 0 && !grants.isEmpty()) {
                    Map.Entry<Claim, Long> grant = grants.pop();
                    CLOCK.strategy().refund(grant.getKey(), grant.getValue());
                }
                counts.add(CLOCK.strategy().acquireAll(call).toCompletableFuture());
                if (!batched) {
                    counts.get(counts.size() - 1).join();
                }
            }
            for (int i = 0; i < calls.size(); i++) {
                List<Count> answer = counts.get(i).join();
                answers.add(answer);
                if (answer.stream().allMatch(Count::allowed)
                        && calls.get(i).get(0).cost() > 0) {
                    grants.push(Map.entry(calls.get(i).get(0), answer.get(0).stamp()));
                }
            }
        }
        return answers;
    }

    /** Runs of like calls, on one key or on one key after another, since those are what a batch shortens. */
    private static List<List<Claim>> calls(Random random, List<RateLimit> limits, String prefix) {
        List<List<Claim>> calls = new ArrayList<>();
        while (calls.size() < 30) {
            int first = random.nextInt(limits.size());
            int stacked = random.nextBoolean() ? random.nextInt(1, limits.size() + 1) : 1;
            int cost = random.nextBoolean() ? 1 : random.nextInt(5);
            int stride = random.nextInt(2);
            for (int left = random.nextInt(1, 9), key = random.nextInt(4); left > 0; left--, key += stride) {
                String name = prefix + key;
                calls.add(IntStream.range(first, first + stacked)
                        .map(i -> i % limits.size())
                        .mapToObj(i -> new Claim(limits.get(i), name, 6 + 3 * i, cost + i / 2))
                        .toList());
            }
        }
        return calls;
    }
}
