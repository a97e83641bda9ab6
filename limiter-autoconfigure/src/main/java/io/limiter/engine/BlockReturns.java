package io.limiter.engine;

import io.limiter.limits.BlockLender;
import io.limiter.memory.Ticker;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/**
 * Finds out whether a refusal is real, or only due to blocks that instances still hold. If so, the call waits for them
 * to come back. All who wait on one counter share each look at its ledger.
 */
final class BlockReturns {

    static final long LONGEST_WAIT_MICROS = 100_000;
    private static final long PAUSE_MILLIS = 10;

    private final Map<CounterId, CompletableFuture<BlockLender.Ledger>> looks = new ConcurrentHashMap<>();
    private final ScheduledExecutorService timer;
    private final Deadlines deadlines;
    private final Ticker ticker;

    BlockReturns(ScheduledExecutorService timer, Deadlines deadlines, Ticker ticker) {
        this.timer = timer;
        this.deadlines = deadlines;
        this.ticker = ticker;
    }

    /** The refusals that blocks could have caused. None if the call can never pass, or if a counter is out of reach. */
    static List<Permit> doubtful(List<Permit> refusals) {
        return refusals.stream().anyMatch(permit -> permit.isHopeless() || permit.inOutage)
                ? List.of()
                : refusals.stream().filter(Permit::mayPrefetch).toList();
    }

    /** Those of the refused permits for which no room comes back by the given time. It never fails. */
    CompletableFuture<List<Permit>> stillLacking(List<Permit> refusals, long until) {
        List<CompletableFuture<Boolean>> rooms = refusals.stream()
                .map(refused -> awaitRoom(refused, until, Runnable::run))
                .toList();
        return CompletableFuture.allOf(rooms.toArray(CompletableFuture[]::new))
                .thenApply(_ -> IntStream.range(0, rooms.size())
                        .filter(i -> !rooms.get(i).join())
                        .mapToObj(refusals::get)
                        .toList());
    }

    /** Completes when no instance holds a block of the counter, or after the longest wait. */
    CompletableFuture<?> allBack(Permit permit) {
        return permit.limit.prefetches() && permit.strategy().lends()
                ? awaitAll(permit, ticker.micros() + LONGEST_WAIT_MICROS, Runnable::run)
                : Permit.DONE;
    }

    private CompletableFuture<Void> awaitAll(Permit permit, long until, Executor when) {
        return look(permit, when)
                .thenCompose(ledger -> ledger.out() > 0 && ticker.micros() < until
                        ? awaitAll(permit, until, this::afterPause)
                        : CompletableFuture.completedFuture(null));
    }

    private void afterPause(Runnable task) {
        timer.schedule(task, PAUSE_MILLIS, TimeUnit.MILLISECONDS);
    }

    private CompletableFuture<Boolean> awaitRoom(Permit refused, long until, Executor when) {
        long cost = refused.claim.cost();
        return look(refused, when)
                .thenCompose(ledger -> ledger.remaining() < cost
                                && ledger.remaining() + ledger.out() >= cost
                                && ticker.micros() + PAUSE_MILLIS * 1000 < until
                        ? awaitRoom(refused, until, this::afterPause)
                        : CompletableFuture.completedFuture(ledger.lately() && ledger.remaining() >= cost))
                .exceptionally(_ -> false);
    }

    // Replies come in order, so a look that is not yet answered ran after the refusal of whoever joins it.
    private CompletableFuture<BlockLender.Ledger> look(Permit refused, Executor when) {
        CompletableFuture<BlockLender.Ledger> mine = new CompletableFuture<>();
        CompletableFuture<BlockLender.Ledger> shared = looks.putIfAbsent(refused.counter, mine);
        if (shared != null) {
            return shared;
        }
        CompletableFuture<BlockLender.Ledger> answer = CompletableFuture.supplyAsync(refused::reading, when)
                .thenCompose(refused.strategy().lender()::ledger);
        deadlines.guard(answer, deadlines.next()).whenComplete((ledger, failure) -> {
            looks.remove(refused.counter);
            if (failure == null) {
                mine.complete(ledger);
            } else {
                mine.completeExceptionally(failure);
            }
        });
        return mine;
    }
}
