package io.limiter.redis;

import io.limiter.spi.AtomicCounterStrategy;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** The atomic strategies. Each algorithm is a Lua file; this class only queues claims for the script. */
final class ScriptStrategy implements AtomicCounterStrategy {

    private final KeyFormat keys;
    private final SlotRouter shards;

    ScriptStrategy(KeyFormat keys, SlotRouter shards) {
        this.keys = keys;
        this.shards = shards;
    }

    @Override
    public CompletionStage<Count> acquire(Claim claim) {
        return acquireAll(List.of(claim)).thenApply(counts -> counts.get(0));
    }

    @Override
    public CompletionStage<List<Count>> acquireAll(List<Claim> claims) {
        return submit(claims, null);
    }

    @Override
    public CompletionStage<?> refund(Claim claim, long stamp) {
        return submit(List.of(claim), stamp);
    }

    @Override
    public CompletionStage<?> reset(Claim claim) {
        String counter = keys.counter(claim);
        CommandOperation job =
                new CommandOperation(shards.slot(claim), claim, Command.of("DEL", counter, KeyFormat.penalty(counter)));
        shards.submit(job);
        return job.result();
    }

    @Override
    public boolean combines(Claim first, Claim second) {
        return shards.slot(first) == shards.slot(second);
    }

    @Override
    public boolean isBacklogged(Claim claim) {
        return shards.isBacklogged(claim);
    }

    private CompletionStage<List<Count>> submit(List<Claim> claims, @Nullable Long refundStamp) {
        List<String> counters = new ArrayList<>(claims.size());
        for (Claim claim : claims) {
            counters.add(keys.counter(claim));
        }
        ScriptOperation job = new ScriptOperation(shards.slot(claims.get(0)), claims, counters, refundStamp);
        shards.submit(job);
        return job.result();
    }
}
