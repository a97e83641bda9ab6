package io.limiter.redis.client;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FairQueueTest {

    private final FairQueue queue = new FairQueue();

    private static Operation<?> operation(String owner, Operation.Delivery delivery) {
        return new CommandOperation(delivery, "k", List.of()) {
            @Override
            protected String owner() {
                return owner;
            }
        };
    }

    private List<String> add(String owner, Operation.Delivery delivery, int count) {
        return Stream.generate(() -> Optional.ofNullable(queue.add(operation(owner, delivery))))
                .limit(count)
                .flatMap(Optional::stream)
                .map(Operation::owner)
                .toList();
    }

    @Test
    void aFullQueueDropsOnlyFromTheFloodAndNeverARefund() {
        assertThat(add("flood", Operation.Delivery.NORMAL, 150_000)).hasSize(150_000 - 2048 - FairQueue.CAPACITY);
        assertThat(add("quiet", Operation.Delivery.NORMAL, 100)).hasSize(100).containsOnly("flood");
        assertThat(add("refund", Operation.Delivery.DURABLE, 150_000)).isEmpty();

        List<String> order = queue.drain().stream().map(Operation::owner).toList();
        assertThat(order.subList(2048, 2048 + 150_000)).containsOnly("refund");
        assertThat(order.lastIndexOf("quiet")).isEqualTo(2048 + 150_000 + 199);
    }

    @Test
    void aCancelledOperationIsWithdrawnOnlyUntilItIsSent() {
        Operation<?> queued = operation("a", Operation.Delivery.NORMAL);
        assertThat(queued.thenApply(replies -> replies).cancel(false)).isTrue();
        assertThat(queued.markSent()).isFalse();

        Operation<?> sent = operation("a", Operation.Delivery.NORMAL);
        assertThat(sent.markSent()).isTrue();
        assertThat(sent.cancel(false)).isFalse();
        assertThat(sent).isNotDone();
        assertThat(sent.markQueued()).as("sent again after a redirect").isFalse();
    }
}
