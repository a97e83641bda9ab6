package io.limiter.redis;

import io.limiter.RateLimit;
import io.limiter.redis.client.Command;
import io.limiter.redis.client.CommandOperation;
import io.limiter.spi.Claim;
import java.util.List;
import java.util.function.Supplier;

/** Commands that serve one claim, and share their request with no other. */
final class ClaimOperation extends CommandOperation {

    private final RateLimit limit;
    private final Supplier<List<Command>> probe;

    ClaimOperation(Delivery delivery, Claim claim, String key, List<Command> commands, Supplier<List<Command>> probe) {
        super(delivery, key, commands);
        this.limit = claim.limit();
        this.probe = probe;
    }

    @Override
    protected String owner() {
        return limit.name();
    }

    @Override
    protected String kind() {
        return limit.strategy();
    }

    @Override
    protected List<Command> probe() {
        return probe.get();
    }
}
