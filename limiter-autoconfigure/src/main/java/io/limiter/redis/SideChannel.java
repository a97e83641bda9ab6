package io.limiter.redis;

import io.limiter.RateLimiterUnavailableException;
import io.limiter.redis.client.Command;
import io.limiter.redis.client.CommandOperation;
import io.limiter.redis.client.Operation;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;

/**
 * Sends commands that no limited call waits for. They are never shed or cancelled and their errors are not reported, so
 * they leave the circuit breaker, the fault log and the metrics alone.
 *
 * @param key decides which node they go to
 */
record SideChannel(RedisStore store, String key) {

    /** Redis gave no answer in time, or an error. */
    static final class Failure extends Exception {

        private static final long serialVersionUID = 1;

        Failure(@Nullable String reason) {
            super(reason, null, false, false);
        }

        /** Whether Redis does not let this user run the commands. Waiting will not cure that. */
        boolean isDenied() {
            return Stream.of(
                            "NOPERM",
                            "user executing the script",
                            "ACL failure",
                            "nknown command",
                            "nknown Redis command")
                    .anyMatch(String.valueOf(getMessage())::contains);
        }

        /** {@code rights} are those that the commands need. */
        RateLimiterUnavailableException toUnavailable(String limit, String rights) {
            return new RateLimiterUnavailableException(limit, isDenied() ? new Failure(explain(rights)) : this);
        }

        String explain(String rights) {
            return "the Redis user needs the rights " + rights + ". Redis said: " + getMessage();
        }
    }

    /** The reply, as a list of texts even if it is a single value. */
    CompletableFuture<List<String>> send(Command command) {
        return store.client()
                .submit(new CommandOperation(Operation.Delivery.URGENT, key, List.of(command)))
                .thenApply(replies -> (replies.getFirst() instanceof List<?> list ? list : replies)
                        .stream().map(Command::text).toList());
    }

    /** {@link #send}, waiting for at most the limiter's timeout. */
    List<String> ask(Command command) throws Failure {
        try {
            return send(command).get(timeoutMillis(), TimeUnit.MILLISECONDS);
        } catch (ExecutionException e) {
            throw new Failure(NestedExceptionUtils.getMostSpecificCause(e).getMessage());
        } catch (TimeoutException _) {
            throw late();
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
            throw new Failure("the thread was interrupted");
        }
    }

    long timeoutMillis() {
        return store.timeout().toMillis();
    }

    Failure late() {
        return new Failure("no answer within " + timeoutMillis() + " ms");
    }

    static Command eval(String script, List<String> keys, List<?> arguments) {
        List<Object> all = new ArrayList<>(List.of(script, keys.size()));
        all.addAll(keys);
        all.addAll(arguments);
        return Command.of("EVAL", all.toArray());
    }
}
