package io.limiter.engine;

import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * Holds calls whose limits let them wait for a permit.
 *
 * <p>The calls of one counter stand in a line. It sleeps until the time that Redis named, and then only its first call
 * asks again, followed by as many as there are permits left. A call ahead is due no later than those behind it, so
 * they need no timers of their own. Lines are touched on the timer's thread alone.
 */
final class WaitQueues {

    private final Map<CounterId, Line> lines = new HashMap<>();
    private final Set<Waiter> all = ConcurrentHashMap.newKeySet();
    private final Semaphore places;
    private final Counters counters;
    private final ScheduledExecutorService timer;
    private volatile boolean closed;

    WaitQueues(int most, Counters counters, ScheduledExecutorService timer) {
        this.places = new Semaphore(most);
        this.counters = counters;
        this.timer = timer;
    }

    /** Completes {@code answer} with this verdict, or with a later one if the call can wait for a permit. */
    void settle(
            List<Ask> asks, DefaultAcquisition verdict, long startedAt, CompletableFuture<DefaultAcquisition> answer) {
        if (!isWorthWaiting(verdict, startedAt) || !places.tryAcquire()) {
            answer.complete(verdict);
            return;
        }
        Waiter waiter = new Waiter(asks, startedAt, answer, verdict);
        all.add(waiter);
        answer.whenComplete((result, failure) -> {
            all.remove(waiter);
            places.release();
        });
        timer.execute(() -> join(waiter));
        if (closed) {
            answer.complete(verdict);
        }
    }

    /** Refuses every waiting call, now and from now on. */
    void close() {
        closed = true;
        all.forEach(waiter -> waiter.answer.complete(waiter.refusal));
    }

    private static boolean isWorthWaiting(DefaultAcquisition verdict, long startedAt) {
        if (verdict.admitted() || verdict.unavailable() != null) {
            return false;
        }
        long waited = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startedAt);
        return verdict.rulings().stream()
                .allMatch(ruling ->
                        ruling.retryMillis() <= ruling.limit().maxWait().toMillis() - waited);
    }

    private void join(Waiter waiter) {
        Permit blocking = waiter.refusal.first();
        Line line = lines.computeIfAbsent(blocking.ask().counter(), counter -> {
            Line opened = new Line(counter);
            opened.wakeIn(blocking.retryMillis());
            return opened;
        });
        line.queue.add(waiter);
    }

    /** Compared by identity. */
    private static final class Waiter {

        private final List<Ask> asks;
        private final long startedAt;
        private final CompletableFuture<DefaultAcquisition> answer;
        private final DefaultAcquisition refusal;

        Waiter(
                List<Ask> asks,
                long startedAt,
                CompletableFuture<DefaultAcquisition> answer,
                DefaultAcquisition refusal) {
            this.asks = asks;
            this.startedAt = startedAt;
            this.answer = answer;
            this.refusal = refusal;
        }
    }

    private final class Line {

        private final CounterId counter;
        private final Queue<Waiter> queue = new PriorityQueue<>(Comparator.comparingLong(waiter -> waiter.startedAt));
        private int asking;
        private long sleepMillis;
        private long permitsLeft;

        Line(CounterId counter) {
            this.counter = counter;
        }

        void wakeIn(long millis) {
            timer.schedule(() -> wake(1), millis, TimeUnit.MILLISECONDS);
        }

        private void wake(long calls) {
            sleepMillis = 0;
            permitsLeft = 0;
            while (asking < calls && !queue.isEmpty()) {
                Waiter waiter = queue.remove();
                if (!waiter.answer.isDone()) {
                    asking++;
                    Attempt.start(counters, waiter.asks)
                            .exceptionally(failure -> waiter.refusal)
                            .thenAcceptAsync(verdict -> heard(waiter, verdict), timer);
                }
            }
            if (asking == 0) {
                lines.remove(counter);
            }
        }

        private void heard(Waiter waiter, DefaultAcquisition verdict) {
            Optional<Permit> here = verdict.rulings().stream()
                    .filter(ruling -> ruling.ask().counter().equals(counter))
                    .findFirst();
            permitsLeft = here.map(Permit::remaining).orElse(0L);
            if (!isWorthWaiting(verdict, waiter.startedAt)) {
                if (!waiter.answer.complete(verdict)) {
                    verdict.rulings().forEach(Permit::giveBack);
                }
            } else if (verdict.first().ask().counter().equals(counter)) {
                queue.add(waiter);
                sleepMillis = verdict.first().retryMillis();
            } else {
                join(new Waiter(waiter.asks, waiter.startedAt, waiter.answer, verdict));
            }
            if (--asking == 0) {
                if (sleepMillis > 0) {
                    wakeIn(sleepMillis);
                } else {
                    wake(Math.max(1, permitsLeft));
                }
            }
        }
    }
}
