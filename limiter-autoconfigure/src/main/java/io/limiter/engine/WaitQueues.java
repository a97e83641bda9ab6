package io.limiter.engine;

import static java.util.Objects.requireNonNull;

import io.limiter.limits.Trait;
import io.limiter.memory.Counter;
import io.limiter.spi.Count;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Holds the calls that may wait: for permits to return, or for other calls to end.
 *
 * <p>The calls of one counter stand in one queue, in order of arrival, and a new call joins it without asking Redis.
 * The queue sleeps until the time that Redis named. Then its first call asks again, followed by as many as there are
 * permits left. Each refusal tells when the calls behind could be served at best, and those for which that is too late
 * are refused at once. So waiters need no timers of their own.
 *
 * <p>One lock guards all queues, and only a call that lacks room takes it. Queues are served on the timer's thread.
 */
final class WaitQueues {

    private static final long POLL_MILLIS = 20;
    private static final long OVERRIDE_CHECK_MILLIS = 200;

    /** A permit that is freed here goes to a waiter here. After this long, those of other instances get their chance. */
    private static final long TURN_MILLIS = 500;

    private final Map<CounterId, KeyQueue> queues = new ConcurrentHashMap<>();
    private final AtomicLong arrivals = new AtomicLong();
    private final int mostWaiters;
    private final Counters counters;
    private final ScheduledExecutorService timer;
    private int waiters;
    private boolean stopped;

    WaitQueues(int mostWaiters, Counters counters, ScheduledExecutorService timer) {
        this.mostWaiters = mostWaiters;
        this.counters = counters;
        this.timer = timer;
    }

    /** Whether any of these limits lets a call wait. */
    static boolean mayWait(List<Permit> permits) {
        for (int i = 0; i < permits.size(); i++) {
            Permit permit = permits.get(i);
            if (permit.provisional || !permit.limit().maxWait().isZero() || permit.isPatient()) {
                return true;
            }
        }
        return false;
    }

    /** Decides planned permits, after a wait if one helps. */
    Waiter start(List<Permit> permits) {
        Waiter waiter = new Waiter(permits);
        if (queues.isEmpty() || !waiter.joinsExistingQueue()) {
            Attempt.start(counters, permits).whenComplete((answer, failure) -> {
                if (failure != null) {
                    waiter.completeExceptionally(failure);
                } else if (answer.allowed()) {
                    waiter.complete(answer);
                } else {
                    change(ended -> waiter.heard(answer, ended));
                }
            });
        }
        return waiter;
    }

    /** Lets the counter's first waiter ask again now. */
    void wake(CounterId counter) {
        KeyQueue queue = queues.isEmpty() ? null : queues.get(counter);
        if (queue != null) {
            change(_ -> queue.wakeNow());
        }
    }

    void wakeAll() {
        queues.keySet().forEach(this::wake);
    }

    /** While stopped, no call waits. Stopping refuses those that do. */
    void setStopped(boolean stop) {
        change(ended -> {
            stopped = stop;
            if (stop) {
                queues.values().forEach(queue -> List.copyOf(queue.members).forEach(waiter -> waiter.end(ended)));
            }
        });
    }

    /** Makes a change under the lock, and then answers the calls that it ended. */
    private void change(Consumer<List<Waiter>> change) {
        List<Waiter> ended = new ArrayList<>();
        synchronized (this) {
            change.accept(ended);
        }
        ended.forEach(waiter -> waiter.complete(requireNonNull(waiter.answer)));
    }

    /** A call that ends on another instance sends no signal, so queues ask: 1,000 times a second at most, in all. */
    private long pollMillis() {
        return Math.max(POLL_MILLIS, queues.size());
    }

    private long nowMillis() {
        return counters.ticker().micros() / 1000;
    }

    /** A call that may wait, and its future answer. */
    final class Waiter extends PendingCall {

        private final List<Permit> permits;
        private final long startedMillis = nowMillis();
        private long arrival;
        private boolean leaving;
        private boolean over;
        private @Nullable KeyQueue queue;
        private @Nullable DefaultAcquisition answer;

        private Waiter(List<Permit> permits) {
            this.permits = permits;
        }

        @Override
        void stopWaiting() {
            if (!isDone()) {
                change(ended -> {
                    leaving = true;
                    KeyQueue left = queue;
                    if (left != null) {
                        boolean wasFirst = equals(left.members.first());
                        end(ended);
                        if (wasFirst) {
                            left.wakeNow();
                        }
                    }
                });
            }
        }

        private boolean joinsExistingQueue() {
            if (permits.stream().anyMatch(Permit::isHopeless)
                    || permits.stream().noneMatch(permit -> queues.containsKey(permit.counter))) {
                return false;
            }
            change(ended -> {
                for (Permit permit : permits) {
                    KeyQueue ahead = queues.get(permit.counter);
                    if (ahead != null && ahead.holdsUp(permit)) {
                        join(ahead, ended);
                        return;
                    }
                }
            });
            return arrival != 0;
        }

        private void heard(DefaultAcquisition latest, List<Waiter> ended) {
            answer = latest;
            long waited = nowMillis() - startedMillis;
            boolean worthWaiting = !latest.allowed()
                    && latest.unavailable() == null
                    && latest.permits().stream()
                            .allMatch(refusal -> !refusal.isHopeless()
                                    && waited + (refusal.awaitsOthers ? 1 : refusal.retryMillis())
                                            <= refusal.patienceMillis(refusal.awaitsOthers));
            if (!worthWaiting) {
                end(ended);
            } else if (queue == null || refusalOf(latest, queue.refusal.counter) == null) {
                leaveQueue();
                Permit longest = latest.permits().stream()
                        .filter(refusal -> !refusal.awaitsOthers)
                        .findFirst()
                        .orElse(latest.permits().getFirst());
                KeyQueue next = queues.get(longest.counter);
                if (next == null) {
                    next = new KeyQueue(longest);
                    queues.put(longest.counter, next);
                    next.sleep();
                }
                join(next, ended);
            }
        }

        private void join(KeyQueue next, List<Waiter> ended) {
            arrival = arrival == 0 ? arrivals.incrementAndGet() : arrival;
            Permit mine = permitOf(next);
            long wait = next.waitMillis(mine, next.cost + mine.claim.cost());
            if (answer == null || wait > answer.permits().getFirst().retryMillis()) {
                answer = next.refuse(mine, wait);
            }
            if (stopped || leaving || !next.hasPlace() || !canWait(next, wait)) {
                end(ended);
                next.closeIfEmpty();
                return;
            }
            queue = next;
            next.members.add(this);
            next.cost += mine.claim.cost();
            waiters++;
        }

        private boolean canWait(KeyQueue in, long wait) {
            return nowMillis() - startedMillis + wait <= permitOf(in).patienceMillis(in.refusal.awaitsOthers);
        }

        private void end(List<Waiter> ended) {
            leaveQueue();
            over = true;
            ended.add(this);
        }

        private void leaveQueue() {
            KeyQueue left = queue;
            if (left != null) {
                queue = null;
                left.members.remove(this);
                left.cost -= permitOf(left).claim.cost();
                waiters--;
                left.closeIfEmpty();
            }
        }

        private Permit permitOf(KeyQueue in) {
            return requireNonNull(find(permits, in.refusal.counter));
        }
    }

    private static @Nullable Permit refusalOf(DefaultAcquisition answer, CounterId counter) {
        return answer.allowed() ? null : find(answer.permits(), counter);
    }

    private static @Nullable Permit find(List<Permit> permits, CounterId counter) {
        for (Permit permit : permits) {
            if (permit.counter.equals(counter)) {
                return permit;
            }
        }
        return null;
    }

    /** The waiters of one counter. It is either asleep, or some of its members are asking. */
    private final class KeyQueue {

        private final NavigableSet<Waiter> members = new TreeSet<>(Comparator.comparingLong(waiter -> waiter.arrival));
        private final Future<?> overrideCheck;
        private Permit refusal;
        private long refusedAtMillis = nowMillis();
        private long turnEndsMillis = refusedAtMillis + TURN_MILLIS;
        private long cost;
        private int asking;
        private long room;
        private boolean refusedAgain;
        private boolean awake;
        private boolean wokenAgain;
        private @Nullable Future<?> alarm;

        KeyQueue(Permit refusal) {
            this.refusal = refusal;
            this.overrideCheck = timer.scheduleWithFixedDelay(
                    () -> change(_ -> wakeIfMaxChanged()),
                    OVERRIDE_CHECK_MILLIS,
                    OVERRIDE_CHECK_MILLIS,
                    TimeUnit.MILLISECONDS);
        }

        /** Whether a new call must stand behind these. Their refusal says nothing of a higher max. */
        boolean holdsUp(Permit permit) {
            return permit.claim.cost() > 0 && permit.limit == refusal.limit && permit.max() <= refusal.max();
        }

        private void wakeIfMaxChanged() {
            if (!awake && refusal.again().max() != refusal.max()) {
                wakeNow();
            }
        }

        /** A key may hold three quarters of the places that other keys leave, so some are always free for them. */
        boolean hasPlace() {
            int free = mostWaiters - waiters;
            return members.isEmpty() ? free > 0 : members.size() < 3L * (free - 1);
        }

        /** The soonest that so many permits, counted from the queue's front, could all have been granted. */
        long waitMillis(Permit permit, long permits) {
            if (awake || refusal.awaitsOthers) {
                return 1;
            }
            long window = permit.limit.isLeased()
                    ? 0
                    : permit.limit().window().length().toMillis();
            long max = permit.claim.max();
            long behindFirst = permit.strategy().has(Trait.RETURNS_EVENLY)
                    ? Counter.scaleUp(Math.max(0, permits - refusal.claim.cost()), window, max)
                    : Counter.scaleUp(
                            Math.max(0, permits - refusal.remaining() - 1) / permit.claim.capacity(), window, 1);
            return Math.max(1, refusedAtMillis + refusal.retryMillis() - nowMillis() + behindFirst);
        }

        /** The refusal of a call that stands behind others, and so has no answer of its own from Redis. */
        DefaultAcquisition refuse(Permit permit, long wait) {
            Permit refused = permit.again();
            long retry = refusal.awaitsOthers ? refusal.retryMillis() : wait;
            refused.count = new Count(false, 0, retry, Math.max(retry, refusal.count.resetMillis()), 0);
            refused.inOutage = refusal.inOutage;
            return DefaultAcquisition.refuse(counters, List.of(refused), null);
        }

        void sleep() {
            awake = false;
            // A refund that came while the refusal was on its way found no queue to wake.
            if (wokenAgain || refusal.changesSeen != counters.refusals().changes(refusal.counter)) {
                wakeNow();
            } else {
                long millis = refusal.awaitsOthers ? pollMillis() : refusal.retryMillis();
                alarm = timer.schedule(() -> wake(refusal.counter), millis, TimeUnit.MILLISECONDS);
            }
        }

        void wakeNow() {
            wokenAgain = awake;
            if (!awake) {
                awake = true;
                cancelAlarm();
                timer.execute(() -> ask(0));
            }
        }

        void closeIfEmpty() {
            if (members.isEmpty()) {
                cancelAlarm();
                overrideCheck.cancel(false);
                queues.remove(refusal.counter, this);
            }
        }

        private void cancelAlarm() {
            if (alarm != null) {
                alarm.cancel(false);
            }
        }

        /** Lets the first member ask, and as many more as the permits that are known to be left will serve. */
        private void ask(long permitsLeft) {
            List<Waiter> next = new ArrayList<>();
            synchronized (WaitQueues.this) {
                if (refusal.limit.isLeased() && nowMillis() >= turnEndsMillis) {
                    turnEndsMillis = nowMillis() + TURN_MILLIS;
                    timer.schedule(() -> ask(0), POLL_MILLIS * 3 / 2, TimeUnit.MILLISECONDS);
                    return;
                }
                long left = permitsLeft;
                for (Waiter waiter : members) {
                    left -= waiter.permitOf(this).claim.cost();
                    if (left < 0 && !next.isEmpty()) {
                        break;
                    }
                    next.add(waiter);
                }
                asking = next.size();
                room = 0;
                refusedAgain = false;
                wokenAgain = false;
            }
            for (Waiter waiter : next) {
                Attempt.start(
                                counters,
                                waiter.permits.stream().map(Permit::again).toList())
                        .whenCompleteAsync((answer, _) -> answered(waiter, answer), timer);
            }
        }

        private void answered(Waiter waiter, @Nullable DefaultAcquisition answer) {
            change(ended -> {
                if (answer != null) {
                    note(answer);
                }
                if (waiter.over) {
                    if (answer != null) {
                        timer.execute(answer::abandonAsync);
                    }
                } else if (answer == null) {
                    waiter.end(ended);
                } else {
                    waiter.heard(answer, ended);
                }
                if (--asking > 0 || members.isEmpty()) {
                    return;
                }
                if (refusedAgain) {
                    refuseTheLate(ended);
                } else {
                    long left = room;
                    timer.execute(() -> ask(left));
                }
            });
        }

        private void note(DefaultAcquisition answer) {
            Permit here = find(answer.permits(), refusal.counter);
            if (here != null && here.allowed()) {
                room = here.remaining();
            } else if (here != null && answer.unavailable() == null && !here.isHopeless()) {
                refusal = here;
                refusedAtMillis = nowMillis();
                refusedAgain = true;
            }
        }

        private void refuseTheLate(List<Waiter> ended) {
            awake = false;
            long ahead = 0;
            for (Waiter waiter : List.copyOf(members)) {
                Permit permit = waiter.permitOf(this);
                long wait = waitMillis(permit, ahead + permit.claim.cost());
                if (permit.claim.cost() < refusal.claim.cost() && ahead == 0) {
                    wokenAgain = true; // The refusal was of a larger cost, so it says nothing of this one.
                    break;
                } else if (waiter.canWait(this, wait)) {
                    ahead += permit.claim.cost();
                } else {
                    waiter.answer = refuse(permit, wait);
                    waiter.end(ended);
                }
            }
            if (!members.isEmpty()) {
                sleep();
            }
        }
    }
}
