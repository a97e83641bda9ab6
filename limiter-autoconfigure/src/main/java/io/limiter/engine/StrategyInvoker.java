package io.limiter.engine;

import io.limiter.spi.AtomicCounterStrategy;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import io.limiter.spi.CounterStrategy;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;

/** The way to a strategy: directly for a built-in one, over other threads for an application's, which may block. */
final class StrategyInvoker {

    private static final Log LOG = LogFactory.getLog(StrategyInvoker.class);

    private final String name;
    private final CounterStrategy strategy;
    private final @Nullable Executor threads;
    private final AtomicBoolean failing = new AtomicBoolean();

    StrategyInvoker(String name, CounterStrategy strategy, @Nullable Executor threads) {
        this.name = name;
        this.strategy = strategy;
        this.threads = threads;
    }

    String name() {
        return name;
    }

    boolean isBuiltIn() {
        return threads == null;
    }

    boolean isAtomic() {
        return strategy instanceof AtomicCounterStrategy;
    }

    boolean isFailing() {
        return failing.get();
    }

    boolean combines(Claim claim, StrategyInvoker other, Claim otherClaim) {
        return strategy == other.strategy
                && strategy instanceof AtomicCounterStrategy atomic
                && atomic.combines(claim, otherClaim);
    }

    /** Withdraws a claim that is still queued. Returns whether it failed only because this instance is behind. */
    boolean giveUp(Claim claim, CompletableFuture<?> answer, Throwable failure) {
        if (!isBuiltIn()) {
            return strategy.isBacklogged(claim);
        }
        Throwable cause = NestedExceptionUtils.getMostSpecificCause(failure);
        boolean shed = cause instanceof RejectedExecutionException
                || (cause instanceof TimeoutException && strategy.isBacklogged(claim));
        answer.cancel(false);
        return shed;
    }

    CompletableFuture<List<Count>> acquire(List<Claim> claims) {
        return call(() -> strategy instanceof AtomicCounterStrategy atomic
                ? atomic.acquireAll(claims)
                : strategy.acquire(claims.get(0)).thenApply(List::of));
    }

    CompletableFuture<?> refund(Claim claim, long stamp) {
        return call(() -> ((AtomicCounterStrategy) strategy).refund(claim, stamp));
    }

    CompletableFuture<?> reset(Claim claim) {
        return call(() -> strategy.reset(claim));
    }

    /** Logs when an application's strategy starts or stops failing. The built-in ones report for themselves. */
    void observe(@Nullable Throwable failure) {
        if (!isBuiltIn() && failing.getAndSet(failure != null) != (failure != null)) {
            if (failure == null) {
                LOG.info("Strategy '" + name + "' works again");
            } else {
                LOG.error("Strategy '" + name + "' fails, so each limit's outage policy decides", failure);
            }
        }
    }

    private <T> CompletableFuture<T> call(Supplier<CompletionStage<T>> work) {
        try {
            return threads == null
                    ? work.get().toCompletableFuture()
                    : CompletableFuture.supplyAsync(work, threads).thenCompose(stage -> stage);
        } catch (RuntimeException e) {
            return CompletableFuture.failedFuture(e);
        }
    }
}
