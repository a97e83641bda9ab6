package io.limiter.engine;

import io.limiter.limits.ActiveLimit;
import io.limiter.memory.KeyTable;
import io.limiter.memory.Ticker;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** Charges Redis with what this instance admitted while it was out of reach. */
final class Debts {

    private static final long PAUSE_MILLIS = 200;
    private static final long LONGEST_RETRY_MILLIS = 10_000;
    private static final int FIRST_BATCH = 8;
    private static final int LATER_BATCHES = 500;

    private final KeyTable<KeyHistory> histories;
    private final Ticker ticker;
    private final Deadlines deadlines;
    private final ScheduledExecutorService timer;

    /** Counts the calls of {@link #repayLater} since the last time that no key was in debt. */
    private final AtomicLong incurred = new AtomicLong();

    Debts(KeyTable<KeyHistory> histories, Ticker ticker, Deadlines deadlines, ScheduledExecutorService timer) {
        this.histories = histories;
        this.ticker = ticker;
        this.deadlines = deadlines;
        this.timer = timer;
    }

    /** False only if no key is in debt. */
    boolean mayExist() {
        return incurred.get() > 0;
    }

    /** Completes once the key's debt, if any, is on its way. Fails if Redis is still out of reach. */
    CompletableFuture<?> repay(KeyHistory history) {
        LocalCount debtor = history.debtor();
        if (debtor == null) {
            return Permit.DONE;
        }
        // A charge whose reply is lost cannot be sent again, so a read first shows that Redis is back.
        return deadlines.ask(debtor.strategy(), debtor.claim().withCost(0)).thenRun(() -> {
            long now = ticker.micros();
            history.endCount(debtor, now);
            debtor.repay(this, now);
        });
    }

    /** Repays all keys in the background, as soon as Redis is back. */
    void repayLater() {
        if (incurred.getAndIncrement() == 0) {
            timer.schedule(this::repayAll, PAUSE_MILLIS, TimeUnit.MILLISECONDS);
        }
    }

    /**
     * Charges permits whether or not there is room. While it is certain that Redis has not counted them it tries again,
     * for as long as they count and a few seconds at most.
     */
    CompletableFuture<Count> charge(ActiveLimit limit, Claim claim, long countsForMillis) {
        CompletableFuture<Count> answer = limit.strategy().acquire(limit.overdraft(claim));
        long left = Math.min(countsForMillis, LONGEST_RETRY_MILLIS) - PAUSE_MILLIS;
        return answer.exceptionallyCompose(failure -> left > 0 && Deadlines.withdraw(limit.strategy(), answer, failure)
                ? CompletableFuture.runAsync(
                                () -> {}, task -> timer.schedule(task, PAUSE_MILLIS, TimeUnit.MILLISECONDS))
                        .thenCompose(_ -> charge(limit, claim, left))
                : answer);
    }

    // In random order, so that the keys of a shard that is still down do not hold up the others.
    private void repayAll() {
        List<KeyHistory> debtors = new ArrayList<>(histories.matching(KeyHistory::owes));
        Collections.shuffle(debtors);
        repayFrom(debtors, 0, FIRST_BATCH);
    }

    private void repayFrom(List<KeyHistory> debtors, int from, int count) {
        List<KeyHistory> batch = debtors.subList(from, Math.min(debtors.size(), from + count));
        CompletableFuture.allOf(batch.stream().map(this::repay).toArray(CompletableFuture[]::new))
                .whenCompleteAsync(
                        (_, _) -> {
                            if (!batch.stream().allMatch(KeyHistory::owes)) {
                                repayFrom(debtors, from + batch.size(), LATER_BATCHES);
                                return;
                            }
                            long seen = incurred.get();
                            if (!batch.isEmpty()
                                    || !histories.matching(KeyHistory::owes).isEmpty()
                                    || !incurred.compareAndSet(seen, 0)) {
                                timer.schedule(this::repayAll, PAUSE_MILLIS, TimeUnit.MILLISECONDS);
                            }
                        },
                        timer);
    }
}
