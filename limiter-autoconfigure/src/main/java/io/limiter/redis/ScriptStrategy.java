package io.limiter.redis;

import io.limiter.limits.BlockLender;
import io.limiter.redis.ScriptOperation.Action;
import io.limiter.redis.client.Command;
import io.limiter.redis.client.Operation;
import io.limiter.redis.client.PipelinedClient;
import io.limiter.redis.client.Sharding;
import io.limiter.spi.AtomicCounterStrategy;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** The atomic strategies. Each algorithm is a Lua file; this class only queues claims for the script. */
final class ScriptStrategy implements AtomicCounterStrategy, BlockLender {

    /** A script, because some proxies would look for the penalty on another server than the one that wrote it. */
    private static final String DELETE = "return redis.call('DEL', KEYS[1], KEYS[2])";

    private final KeyFormat keys;
    private final Scripts scripts;
    private final PipelinedClient client;

    ScriptStrategy(KeyFormat keys, Scripts scripts, PipelinedClient client) {
        this.keys = keys;
        this.scripts = scripts;
        this.client = client;
    }

    @Override
    public CompletionStage<Count> acquire(Claim claim) {
        return acquireAll(List.of(claim)).thenApply(counts -> counts.getFirst());
    }

    @Override
    public CompletionStage<List<Count>> acquireAll(List<Claim> claims) {
        return client.submit(new ScriptOperation(keys, scripts, claims));
    }

    @Override
    public CompletionStage<?> refund(Claim claim, long stamp) {
        return client.submit(new ScriptOperation(keys, scripts, List.of(claim), Action.REFUND, stamp));
    }

    @Override
    public CompletionStage<?> renew(Claim claim, long stamp) {
        return client.submit(new ScriptOperation(keys, scripts, List.of(claim), Action.RENEW, stamp));
    }

    @Override
    public CompletionStage<?> pause(Claim claim, Duration duration) {
        return client.submit(new ScriptOperation(keys, scripts, List.of(claim), Action.PAUSE, duration.toMillis()));
    }

    @Override
    public CompletionStage<?> reset(Claim claim) {
        String counter = keys.counter(claim);
        return client.submit(new ClaimOperation(
                Operation.Delivery.URGENT,
                claim,
                counter,
                List.of(Command.of("EVAL", DELETE, 2, counter, KeyFormat.penalty(counter))),
                () -> new ScriptOperation(keys, scripts, List.of(claim)).probe()));
    }

    @Override
    public boolean lends() {
        return client.sharding() != Sharding.BY_KEY;
    }

    @Override
    public CompletableFuture<Loan> lend(Claim block) {
        return ask(block, Action.LEND)
                .thenApply(reply -> new Loan(
                        new Count(reply.allowed(), reply.remaining(), 0, reply.resetMillis(), reply.stamp()),
                        reply.retryMillis()));
    }

    @Override
    public void takeBack(Claim block, Loan loan) {
        client.submit(new ScriptOperation(keys, scripts, List.of(block), Action.TAKE_BACK, loan.ledger()));
    }

    @Override
    public CompletableFuture<Ledger> ledger(Claim claim) {
        return ask(claim, Action.READ_LEDGER)
                .thenApply(reply -> new Ledger(reply.allowed(), reply.remaining(), reply.retryMillis()));
    }

    /** {@code blocks.lua} says what each field of the reply holds. */
    private CompletableFuture<Count> ask(Claim claim, Action action) {
        return client.submit(new ScriptOperation(keys, scripts, List.of(claim), action, 0))
                .thenApply(counts -> counts.getFirst());
    }

    @Override
    public boolean combines(Claim first, Claim second) {
        return switch (client.sharding()) {
            case NONE -> true;
            case BY_TAG -> first.key().equals(second.key());
            case BY_KEY -> false;
        };
    }

    @Override
    public boolean isBacklogged(Claim claim) {
        return client.isKeepingUp(keys.counter(claim));
    }
}
