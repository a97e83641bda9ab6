package io.limiter.engine;

import io.limiter.limits.BlockLender;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/**
 * The blocks of permits that this instance holds of one busy key. A block is the demand of the last 30 ms, and the next
 * is fetched when half of it is spent. So a crash wastes about 45 ms of demand at most.
 */
final class Stock {

    private static final long BLOCK_MICROS = 30_000;
    private static final long LIFE_MICROS = BlockLender.LIFE_MILLIS * 1000;

    /** A shorter burst is no sign that more calls will follow. */
    private static final long BUSY_MICROS = 50_000;

    private static final int LEAST_CALLS_PER_BLOCK = 3;
    private static final int SHARE_OF_REMAINING = 8;

    private final Queue<Block> blocks = new ConcurrentLinkedQueue<>();
    private final LongAdder demand = new LongAdder();
    private final Counters counters;
    private Reading older;
    private Reading newer;
    private long fetchesFrom;
    private CompletableFuture<?> fetch = Permit.DONE;
    private boolean closed;

    /** All demand so far, at some time. */
    private record Reading(long at, long demand) {}

    /** {@code whole} asked for all of it, at {@code askedAt}. */
    private record Block(Permit whole, BlockLender.Loan loan, long askedAt, AtomicLong left) {

        static final long RETURNED = -1;

        boolean isOver(long now) {
            return now - askedAt >= LIFE_MICROS;
        }

        boolean serves(Permit permit, long now) {
            return whole.limit == permit.limit
                    && whole.claim.max() == permit.claim.max()
                    && left.get() >= permit.claim.cost()
                    && !isOver(now);
        }
    }

    Stock(Counters counters, long now) {
        this.counters = counters;
        this.older = new Reading(now, 0);
        this.newer = older;
        this.fetchesFrom = now + BUSY_MICROS;
    }

    /** Counts a call, and tells whether a block has room for it. */
    boolean noteDemand(Permit permit, long now) {
        demand.add(permit.claim.cost());
        return blockFor(permit, now) != null;
    }

    /** Grants the permit from a block, if one has room. */
    boolean take(Permit permit, long now) {
        long cost = permit.claim.cost();
        for (Block block = blockFor(permit, now); block != null; block = blockFor(permit, now)) {
            long had = block.left.get();
            if (had >= cost && block.left.compareAndSet(had, had - cost)) {
                grant(permit, block, had, now);
                return true;
            }
        }
        return false;
    }

    /** {@code answered} is a call that had to go to Redis. */
    void restockIfEmpty(Permit answered, long now) {
        if (blockFor(answered, now) == null) {
            restock(answered, answered.remaining(), now);
        }
    }

    /** Returns the blocks that are over, and tells whether the key is still in demand. */
    synchronized boolean sweep(long now) {
        for (Block block : blocks) {
            if (block.isOver(now)) {
                giveBack(block);
            }
        }
        if (now - newer.at >= BLOCK_MICROS) {
            older = newer;
            newer = new Reading(now, demand.sum());
            return newer.demand > older.demand || !blocks.isEmpty();
        }
        return true;
    }

    /** Returns every block. The result completes once one that is still on its way here has been sent back too. */
    synchronized CompletableFuture<?> close() {
        closed = true;
        blocks.forEach(this::giveBack);
        return fetch;
    }

    private @Nullable Block blockFor(Permit permit, long now) {
        Block first = blocks.peek();
        if (first == null || first.serves(permit, now)) {
            return first;
        }
        for (Block block : blocks) {
            if (block.serves(permit, now)) {
                return block;
            }
        }
        return null;
    }

    private void grant(Permit permit, Block block, long had, long now) {
        Count whole = block.loan.grant();
        long size = block.whole.claim.cost();
        long left = had - permit.claim.cost();
        long reset = Math.max(1, whole.resetMillis() - (now - block.askedAt) / 1000);
        permit.count = new Count(true, whole.remaining() + left, 0, reset, whole.stamp());
        permit.history = block.whole.history;
        permit.hold(counters.grant(permit, whole.stamp()));
        if (had > size / 2 && left <= size / 2) {
            restock(permit, whole.remaining(), now);
        }
        if (left == 0) {
            giveBack(block);
        }
    }

    private synchronized void restock(Permit like, long remaining, long now) {
        double recent = (double) (demand.sum() - older.demand) / Math.max(BLOCK_MICROS, now - older.at);
        long size = Math.min((long) (recent * BLOCK_MICROS), remaining / SHARE_OF_REMAINING);
        long cost = like.claim.cost();
        if (closed
                || !fetch.isDone()
                || now < fetchesFrom
                || size / LEAST_CALLS_PER_BLOCK < cost
                || blocks.size() > 1) {
            return;
        }
        Permit whole = new Permit(like.request(), like.limit, like.claim.withCost(size - size % cost), false);
        whole.isBlock = true;
        fetch = like.strategy().lender().lend(whole.claim).handle((loan, _) -> receive(whole, loan, now));
    }

    private synchronized @Nullable Void receive(Permit whole, BlockLender.@Nullable Loan loan, long askedAt) {
        if (loan == null || !loan.grant().allowed()) {
            fetchesFrom = askedAt + BLOCK_MICROS;
            return null;
        }
        whole.count = loan.grant();
        counters.outage().learn(whole, true);
        Block block = new Block(whole, loan, askedAt, new AtomicLong(whole.claim.cost()));
        blocks.add(block);
        if (closed) {
            giveBack(block);
        }
        return null;
    }

    // Under the lock, so that close() cannot return while another thread has yet to send a block back.
    private synchronized void giveBack(Block block) {
        long left = block.left.getAndSet(Block.RETURNED);
        if (left != Block.RETURNED) {
            blocks.remove(block);
            Claim claim = block.whole.claim;
            if (left > 0) {
                counters.grant(block.whole, block.loan.grant().stamp()).giveBack(claim.cost(), claim.cost() - left);
            }
            block.whole.strategy().lender().takeBack(claim, block.loan);
        }
    }
}
