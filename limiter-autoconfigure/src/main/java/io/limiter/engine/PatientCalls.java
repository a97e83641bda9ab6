package io.limiter.engine;

import io.limiter.PermitRequest;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Holds the calls that would rather wait than be refused, such as those of message listeners.
 *
 * <p>Such a call waits in rounds. Each round is an ordinary wait of a few seconds in the {@link WaitQueues}. Whatever ends
 * it early (a longer wait, no free place, an outage, a ban), the call sleeps for up to a second and begins another, under
 * the limits of that moment. Each call here has a caller that is held up by it, which bounds their number.
 */
final class PatientCalls {

    private static final int ROUND_MILLIS = 5000;
    private static final long SHORTEST_SLEEP_MILLIS = 20;
    private static final long LONGEST_SLEEP_MILLIS = 1000;

    /** Listener containers stop just after the limiter. Until then, each refusal would use up a message's attempts. */
    private static final long GRACE_MILLIS = 1000;

    private final Set<Call> waiting = ConcurrentHashMap.newKeySet();
    private final WaitQueues queues;
    private final Counters counters;
    private final ScheduledExecutorService timer;
    private final BiFunction<PermitRequest, Boolean, Permit> lookUp;
    private volatile long giveUpAtMillis = Long.MAX_VALUE;

    /** {@code lookUp} makes the permit of a request, given whether the call is followed. */
    PatientCalls(
            WaitQueues queues,
            Counters counters,
            ScheduledExecutorService timer,
            BiFunction<PermitRequest, Boolean, Permit> lookUp) {
        this.queues = queues;
        this.counters = counters;
        this.timer = timer;
        this.lookUp = lookUp;
    }

    static boolean isPatient(List<Permit> permits) {
        for (int i = 0; i < permits.size(); i++) {
            if (permits.get(i).isPatient()) {
                return true;
            }
        }
        return false;
    }

    /** Decides planned permits. */
    PendingCall begin(List<Permit> permits) {
        Call call = new Call(permits);
        call.ask(permits);
        return call;
    }

    void start() {
        giveUpAtMillis = Long.MAX_VALUE;
    }

    /** Calls that still wait in a moment are refused. */
    void stop() {
        giveUpAtMillis = nowMillis() + GRACE_MILLIS;
    }

    void close() {
        giveUpAtMillis = 0;
        waiting.forEach(Call::stopWaiting);
    }

    private long nowMillis() {
        return counters.ticker().micros() / 1000;
    }

    private final class Call extends PendingCall {

        private final List<Permit> permits;
        private final long startedMillis = nowMillis();

        /** The refusal after which it sleeps. Whoever takes it goes on with the call. */
        private final AtomicReference<@Nullable DefaultAcquisition> asleep = new AtomicReference<>();

        private volatile @Nullable PendingCall round;
        private volatile boolean leaving;

        Call(List<Permit> permits) {
            this.permits = permits;
        }

        @Override
        void stopWaiting() {
            leaving = true;
            PendingCall current = round;
            if (current != null) {
                current.stopWaiting();
            }
            DefaultAcquisition refusal = asleep.getAndSet(null);
            if (refusal != null) {
                waiting.remove(this);
                complete(refusal);
            }
        }

        private void ask(List<Permit> planned) {
            long askedMillis = nowMillis();
            planned.forEach(permit -> permit.roundMillis = (int) Math.min(ROUND_MILLIS, millisLeft(permit)));
            PendingCall next = queues.start(planned);
            round = next;
            if (leaving) {
                next.stopWaiting();
            }
            next.whenComplete((answer, failure) -> {
                if (failure != null) {
                    completeExceptionally(failure);
                } else if (answer.allowed() || !answer.permits().stream().allMatch(this::isWorthWaiting)) {
                    complete(answer);
                } else {
                    sleep(answer, askedMillis);
                }
            });
        }

        private boolean isWorthWaiting(Permit refusal) {
            return refusal.isPatient() && refusal.retryMillis() <= millisLeft(refusal);
        }

        private long millisLeft(Permit permit) {
            return Math.max(0, startedMillis + permit.request().maxWait().toMillis() - nowMillis());
        }

        private void sleep(DefaultAcquisition refusal, long askedMillis) {
            waiting.add(this);
            asleep.set(refusal);
            long now = nowMillis();
            if (leaving || now >= giveUpAtMillis) {
                stopWaiting();
                return;
            }
            long millis = Math.min(refusal.retryAfter().toMillis(), askedMillis + LONGEST_SLEEP_MILLIS - now);
            timer.schedule(
                    () -> counters.callbacks().execute(this::askAgain),
                    Math.max(SHORTEST_SLEEP_MILLIS, millis),
                    TimeUnit.MILLISECONDS);
        }

        // Keys and strategies are application code, so this runs among the callbacks.
        private void askAgain() {
            if (asleep.getAndSet(null) == null) {
                return;
            }
            waiting.remove(this);
            try {
                List<Permit> current = permits.stream()
                        .map(permit -> lookUp.apply(permit.request(), permit.followed))
                        .toList();
                Attempt.plan(current);
                ask(current);
            } catch (RuntimeException | Error e) {
                completeExceptionally(e);
            }
        }
    }
}
