package io.limiter.redis.client;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tracks the kinds of operation that a node answers with errors, such as for missing rights.
 *
 * <p>An error comes back at once, so there is no waiting to spare and operations still go to the node. But one that
 * only reads proves little, so the fault lasts until a probe of that kind has succeeded.
 */
final class ServerErrorTracker {

    private static final long PROBE_MILLIS = 500;

    private final Map<Fault, Rejected> current = new HashMap<>();
    private final ConnectionContext context;
    private final Consumer<Operation<?>> router;
    private long nextProbe;

    private record Rejected(Fault fault, Operation<?> example, long at) {}

    ServerErrorTracker(ConnectionContext context, Consumer<Operation<?>> router) {
        this.context = context;
        this.router = router;
    }

    void report(@Nullable Endpoint node, Operation<?> operation, ServerError error) {
        String kind = operation.kind();
        if (kind != null) {
            Fault fault = new Fault(Fault.Type.REJECTED, node, kind, error.message());
            current.put(fault.identity(), new Rejected(fault, operation, context.now()));
        }
    }

    Stream<Fault> faults() {
        return current.values().stream().map(Rejected::fault);
    }

    void tick() {
        if (context.now() < nextProbe) {
            return;
        }
        nextProbe = context.now() + PROBE_MILLIS;
        for (Rejected rejected : List.copyOf(current.values())) {
            // While real operations keep failing, a probe has nothing to add.
            if (context.now() - rejected.at >= PROBE_MILLIS) {
                CommandOperation probe = new CommandOperation(
                        Operation.Delivery.URGENT, rejected.example.key(), rejected.example.probe());
                probe.thenRun(() -> current.remove(rejected.fault.identity(), rejected));
                router.accept(probe);
            }
        }
    }
}
