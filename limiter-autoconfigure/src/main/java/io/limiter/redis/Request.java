package io.limiter.redis;

import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Commands that succeed or fail together, and the jobs that they serve. */
sealed interface Request permits ScriptRequest, Request.Plain {

    List<? extends Operation> jobs();

    /** How many jobs Redis works through, where merged ones count once. */
    int unmerged();

    /** {@code loaded} holds the hashes of the scripts that the node is known to have, and is added to. */
    List<Command> commands(Scripts scripts, Set<String> loaded);

    /** Hands out replies, of which none is an error that concerns the node. Runs {@code beforeEach} job. */
    void complete(List<@Nullable Object> replies, Runnable beforeEach);

    /** The commands of one job. */
    record Plain(CommandOperation job) implements Request {

        @Override
        public List<CommandOperation> jobs() {
            return List.of(job);
        }

        @Override
        public int unmerged() {
            return 1;
        }

        @Override
        public List<Command> commands(Scripts scripts, Set<String> loaded) {
            return job.commands();
        }

        @Override
        public void complete(List<@Nullable Object> replies, Runnable beforeEach) {
            beforeEach.run();
            job.result().complete(replies);
        }
    }
}
