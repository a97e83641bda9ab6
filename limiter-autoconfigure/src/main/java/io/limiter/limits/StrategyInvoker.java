package io.limiter.limits;

import io.limiter.spi.AtomicCounterStrategy;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import io.limiter.spi.CounterStrategy;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Calls a strategy: a built-in one directly, and an application's, which may block, on threads of its own. */
public final class StrategyInvoker {

    private static final Log LOG = LogFactory.getLog(StrategyInvoker.class);

    private final String name;
    private final CounterStrategy strategy;
    private final Set<Trait> traits;
    private final @Nullable Executor calls;
    private final @Nullable Executor questions;
    private final AtomicBoolean failing = new AtomicBoolean();

    /** {@code pools} makes a new pool each time, and is null for a built-in strategy. */
    StrategyInvoker(String name, CounterStrategy strategy, @Nullable Supplier<Executor> pools) {
        this.name = name;
        this.strategy = strategy;
        this.traits = Trait.of(name, strategy, pools == null);
        this.calls = pools == null ? null : pools.get();
        // A strategy is asked about its backlog just when its calls may hold all of their threads.
        this.questions = pools == null ? null : pools.get();
    }

    public boolean isBuiltIn() {
        return calls == null;
    }

    public boolean has(Trait trait) {
        return traits.contains(trait);
    }

    /** Whether this strategy and the other can take the two claims in one step. */
    @SuppressWarnings("ReferenceEquality") // Two beans that are equal may still count in different places.
    public boolean combines(Claim claim, StrategyInvoker other, Claim otherClaim) {
        return strategy == other.strategy
                && strategy instanceof AtomicCounterStrategy atomic
                && atomic.combines(claim, otherClaim);
    }

    /** For a built-in strategy this is its own future, so that cancelling it withdraws a claim that is not yet sent. */
    public CompletableFuture<List<Count>> acquire(List<Claim> claims) {
        return call(
                calls,
                () -> strategy instanceof AtomicCounterStrategy atomic
                        ? atomic.acquireAll(claims)
                        : strategy.acquire(claims.getFirst()).thenApply(List::of));
    }

    public CompletableFuture<Count> acquire(Claim claim) {
        return acquire(List.of(claim)).thenApply(counts -> counts.getFirst());
    }

    public CompletableFuture<?> refund(Claim claim, long stamp) {
        return call(calls, () -> ((AtomicCounterStrategy) strategy).refund(claim, stamp));
    }

    public CompletableFuture<?> renew(Claim claim, long stamp) {
        return call(calls, () -> ((AtomicCounterStrategy) strategy).renew(claim, stamp));
    }

    public CompletableFuture<?> pause(Claim claim, Duration duration) {
        return call(calls, () -> strategy.pause(claim, duration));
    }

    /** Whether {@link #lender} can be used now. */
    public boolean lends() {
        return strategy instanceof BlockLender lender && lender.lends();
    }

    public BlockLender lender() {
        return (BlockLender) strategy;
    }

    public CompletableFuture<?> reset(Claim claim) {
        return call(calls, () -> strategy.reset(claim));
    }

    public CompletableFuture<Boolean> isBacklogged(Claim claim) {
        return call(questions, () -> CompletableFuture.completedFuture(strategy.isBacklogged(claim)));
    }

    /** Logs when an application's strategy starts or stops failing. The built-in ones report for themselves. */
    public void observe(@Nullable Throwable failure) {
        if (!isBuiltIn() && failing.getAndSet(failure != null) != (failure != null)) {
            if (failure == null) {
                LOG.info("Strategy '" + name + "' works again");
            } else {
                LOG.error("Strategy '" + name + "' fails, so each limit's outage policy decides", failure);
            }
        }
    }

    public String name() {
        return name;
    }

    boolean isFailing() {
        return failing.get();
    }

    private static <T> CompletableFuture<T> call(@Nullable Executor threads, Supplier<CompletionStage<T>> work) {
        try {
            return threads == null
                    ? work.get().toCompletableFuture()
                    : CompletableFuture.supplyAsync(work, threads).thenCompose(stage -> stage);
        } catch (RuntimeException e) {
            return CompletableFuture.failedFuture(e);
        }
    }
}
