package io.limiter.redis;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.limits.BlockLender;
import io.limiter.memory.Counter;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.lifecycle.AfterContainer;

/** Instances borrow, spend, return and crash at seeded times, beside calls that are decided one by one. */
class BlocksPropertiesTest {

    private static final HandSetClock CLOCK = new HandSetClock();
    private static final BlockLender LENDER = (BlockLender) CLOCK.strategy();
    private static final long LIFE = BlockLender.LIFE_MILLIS * 1000;
    private static final long MAX = 20_000;

    @AfterContainer
    static void stop() {
        CLOCK.close();
    }

    @Provide
    Arbitrary<String> strategies() {
        return Arbitraries.of("fixed-window", "sliding-window", "token-bucket");
    }

    /** Each permit is also shown to the plain algorithm at the time at which it is really spent. */
    @Property(tries = 45, seed = "15", shrinking = ShrinkingMode.OFF)
    void noMorePassInAnySpanThanTheStrategyAllows(@ForAll("strategies") String strategy, @ForAll long seed) {
        Timeline timeline = new Timeline(HandSetClock.claim(strategy, MAX, Duration.ofMillis(700)), seed);
        for (int i = 0; i < 150; i++) {
            timeline.step(true);
        }
        assertThat(timeline.lent).isPositive();
    }

    @Property(tries = 30, seed = "16", shrinking = ShrinkingMode.OFF)
    void withNoCrashEveryUnspentPermitComesBack(@ForAll("strategies") String strategy, @ForAll long seed) {
        Claim one = HandSetClock.claim(strategy, MAX, Duration.ofDays(3000));
        Timeline timeline = new Timeline(one, seed);
        for (int i = 0; i < 60; i++) {
            timeline.step(false);
        }
        timeline.advance(LIFE);
        assertThat(CLOCK.acquire(one.withCost(0)).remaining()).isEqualTo(MAX - timeline.passed);
        assertThat(LENDER.ledger(one).join().out()).isZero();
    }

    @Example
    void aBucketThatIsNeverDrainedLosesNoRefillToItsBlocks() {
        Claim one = HandSetClock.claim("token-bucket", MAX, Duration.ofSeconds(1));
        Timeline timeline = new Timeline(one, 1);
        for (int i = 0; i < 200; i++) {
            timeline.borrow(300, 50);
            timeline.advance(10_000);
        }
        timeline.advance(LIFE);
        timeline.advance(10_000);
        assertThat(CLOCK.acquire(one.withCost(0)).remaining()).isEqualTo(MAX);
    }

    @Example
    void nothingIsLentNearTheLimitOrAtAWindowsEnd() {
        for (String strategy : List.of("fixed-window", "sliding-window")) {
            CLOCK.set(HandSetClock.START);
            Claim one = HandSetClock.claim(strategy, 1010, Duration.ofSeconds(1));
            Claim late = HandSetClock.claim(strategy, MAX, Duration.ofSeconds(1));
            CLOCK.acquire(late);
            assertThat(lends(one.withCost(253))).isFalse();
            assertThat(lends(one.withCost(11))).isTrue();
            assertThat(lends(one.withCost(11))).isFalse();
            assertThat(LENDER.ledger(one).join()).isEqualTo(new BlockLender.Ledger(true, 999, 11));
            CLOCK.set(HandSetClock.START + 900_000);
            assertThat(LENDER.ledger(one).join()).isEqualTo(new BlockLender.Ledger(false, 999, 0));
            assertThat(lends(late)).isTrue();
            CLOCK.set(HandSetClock.START + 901_000);
            assertThat(lends(late)).isFalse();
        }
    }

    private static boolean lends(Claim block) {
        return LENDER.lend(block).join().grant().allowed();
    }

    /** {@code spends} of it are spent at the last moment, which is the worst case. */
    private record Block(Claim claim, BlockLender.Loan loan, long due, long spends, boolean crashes) {}

    private static final class Timeline {

        private final Queue<Block> blocks = new ArrayDeque<>();
        private final Map<Long, Long> byWindow = new HashMap<>();
        private final Claim one;
        private final Counter plain;
        private final Random random;
        private long now = HandSetClock.START;
        private long passed;
        private long lent;
        private boolean crashing;

        Timeline(Claim one, long seed) {
            this.one = one;
            this.plain = Counter.of(one.limit(), 1);
            this.random = new Random(seed);
            CLOCK.set(now);
        }

        void step(boolean withCrashes) {
            advance(random.nextInt(8) == 0 ? random.nextInt(500_000) : random.nextInt(25_000));
            crashing = withCrashes && random.nextInt(15) == 0;
            if (random.nextInt(4) > 0) {
                long size = 1 + random.nextInt(withCrashes ? 2000 : 500);
                borrow(size, random.nextBoolean() ? size : random.nextLong(size) * random.nextInt(2));
                return;
            }
            long room = CLOCK.acquire(one.withCost(0)).remaining();
            long cost = withCrashes && random.nextInt(3) == 0 ? room : Math.min(room, random.nextInt(300));
            Count count = CLOCK.acquire(one.withCost(cost));
            assertThat(count.allowed()).isTrue();
            pass(cost, count.stamp());
        }

        void borrow(long size, long spends) {
            Claim claim = one.withCost(size);
            BlockLender.Loan loan = LENDER.lend(claim).join();
            if (loan.grant().allowed()) {
                lent += size;
                blocks.add(new Block(claim, loan, now + LIFE - 1, spends, crashing));
            }
        }

        void advance(long micros) {
            long target = now + micros;
            while (!blocks.isEmpty() && blocks.peek().due <= target) {
                Block block = blocks.remove();
                now = block.due;
                CLOCK.set(now);
                long stamp = block.loan.grant().stamp();
                pass(block.spends, stamp);
                if (!block.crashes) {
                    Claim left = one.withCost(block.claim.cost() - block.spends);
                    CLOCK.strategy().refund(left, Counter.stampPast(left, stamp, block.spends));
                    LENDER.takeBack(block.claim, block.loan);
                    LENDER.ledger(one).join();
                }
            }
            now = target;
            CLOCK.set(now);
        }

        // A fixed window opens with its first block, so its permits are judged by the window that Redis named.
        private void pass(long permits, long stamp) {
            passed += permits;
            if (permits > 0 && one.limit().strategy().equals("fixed-window")) {
                assertThat(now / 1000).isLessThan(stamp);
                assertThat(byWindow.merge(stamp, permits, Long::sum)).isLessThanOrEqualTo(MAX);
            } else if (permits > 0) {
                assertThat(plain.decide(one.withCost(permits), permits, now).allowed())
                        .isTrue();
            }
        }
    }
}
