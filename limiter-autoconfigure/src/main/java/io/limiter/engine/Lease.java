package io.limiter.engine;

import io.limiter.limits.StrategyInvoker;
import io.limiter.spi.Claim;
import java.lang.ref.WeakReference;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** The permits that one call holds of a {@code concurrency} limit. */
final class Lease {

    /** Redis's own stamps are times, which lie above this. */
    private static final long LOCAL_STAMPS = 1L << 50;

    final Claim claim;

    private final StrategyInvoker strategy;
    private final long stamp;

    /** Weak, so that a call which is never closed is not renewed for ever. Null if no end will be reported. */
    private final @Nullable WeakReference<Permit> call;

    private volatile long renewedAt;

    /** Whether Redis may know of it. */
    private volatile boolean sent;

    private CompletableFuture<?> renewal = Permit.DONE;
    private boolean released;

    /** {@code askedAt} is a time at which its lease had not yet begun. */
    Lease(Permit permit, long askedAt) {
        this.claim = permit.claim;
        this.strategy = permit.strategy();
        this.sent = !permit.inOutage;
        this.stamp = sent ? permit.count.stamp() : ThreadLocalRandom.current().nextLong(LOCAL_STAMPS);
        this.call = permit.followed ? new WeakReference<>(permit) : null;
        this.renewedAt = askedAt;
    }

    long micros() {
        return claim.limit().window().length().toMillis() * 1000;
    }

    boolean isRenewable() {
        return call != null && !call.refersTo(null);
    }

    /** Whether its call was dropped without being closed. */
    boolean isLeaked() {
        return call != null && call.refersTo(null);
    }

    /** A third of the lease leaves time for several tries. */
    boolean isDue(long now) {
        return now - renewedAt >= micros() / 3;
    }

    boolean hasLapsed(long now) {
        return !isRenewable() && now - renewedAt >= micros();
    }

    /** Renews it, unless that is under way or pointless. */
    synchronized void renew(Deadlines deadlines, long now, Runnable onFailure) {
        if (released || !renewal.isDone() || !isRenewable()) {
            return;
        }
        CompletableFuture<?> answer = strategy.renew(claim, stamp);
        renewal = deadlines.guard(answer, deadlines.next()).handle((_, failure) -> {
            if (failure == null || !Deadlines.withdraw(strategy, answer, failure)) {
                sent = true;
            }
            if (failure == null) {
                renewedAt = now;
            } else {
                onFailure.run();
            }
            return null;
        });
    }

    /** Gives it back, after any renewal, which would bring it back to life. {@code onItsWay} may ask for it again. */
    CompletableFuture<?> release(Runnable onItsWay) {
        CompletableFuture<?> last;
        synchronized (this) {
            released = true;
            last = renewal;
        }
        return last.thenCompose(_ -> {
            CompletableFuture<?> refund = sent ? strategy.refund(claim, stamp) : Permit.DONE;
            onItsWay.run();
            return refund;
        });
    }
}
