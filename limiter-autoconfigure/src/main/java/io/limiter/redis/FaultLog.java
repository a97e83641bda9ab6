package io.limiter.redis;

import io.limiter.redis.client.Fault;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Puts the client's faults into words, and writes one line when each begins and one when it ends. */
final class FaultLog {

    private static final Log LOG = LogFactory.getLog(FaultLog.class);

    private final Remedies remedies;

    /** By identity. */
    private volatile Map<Fault, Entry> current = Map.of();

    private record Entry(String description, @Nullable String remedy) {}

    FaultLog(Remedies remedies) {
        this.remedies = remedies;
    }

    List<String> descriptions() {
        return current.values().stream().map(Entry::description).sorted().toList();
    }

    boolean has(Fault.Type type) {
        return current.keySet().stream().anyMatch(fault -> fault.type() == type);
    }

    synchronized void update(Set<Fault> faults) {
        Map<Fault, Entry> next = new HashMap<>();
        for (Fault fault : faults) {
            Entry before = current.get(fault.identity());
            String remedy = remedies.forFault(fault);
            String line = describe(fault) + ". " + consequence(fault);
            if (remedy != null && (before == null || !remedy.equals(before.remedy))) {
                LOG.error(line + " " + remedy);
            } else if (before == null) {
                LOG.warn(line);
            }
            next.put(
                    fault.identity(),
                    new Entry(describe(fault), remedy == null && before != null ? before.remedy : remedy));
        }
        current.keySet().stream()
                .filter(fault -> !next.containsKey(fault))
                .forEach(fault -> LOG.info(ending(fault, next)));
        current = next;
    }

    private static String describe(Fault fault) {
        return switch (fault.type()) {
            case UNAVAILABLE -> name(fault) + " is unavailable: " + fault.reason();
            case CONNECTION_LOST -> name(fault) + " lost its connection with calls in flight: " + fault.reason();
            case REJECTED -> name(fault) + " rejects strategy " + fault.subject() + ": " + fault.reason();
            case OVERLOADED ->
                "Limit '" + fault.subject() + "' has more calls than " + name(fault) + " can answer in time";
            case TOPOLOGY_HIDDEN -> name(fault) + " is in a Cluster, and does not list its nodes: " + fault.reason();
        };
    }

    private static String consequence(Fault fault) {
        return switch (fault.type()) {
            case UNAVAILABLE, REJECTED -> "Each limit's outage policy decides meanwhile.";
            case CONNECTION_LOST -> "Each limit's outage policy decided those calls.";
            case OVERLOADED -> "The excess is shed: it gets a 503, unless the limit's outage policy is allow.";
            case TOPOLOGY_HIDDEN -> "Counts are exact, but the limiter could not follow a failover.";
        };
    }

    private static String ending(Fault fault, Map<Fault, Entry> remaining) {
        String resumes = remaining.isEmpty() ? "; counting in Redis resumes" : "";
        return switch (fault.type()) {
            case UNAVAILABLE -> "The outage of " + name(fault) + " is over" + resumes;
            case CONNECTION_LOST -> name(fault) + " has lost no more calls";
            case REJECTED -> name(fault) + " accepts strategy " + fault.subject() + " again" + resumes;
            case OVERLOADED -> "Calls of limit '" + fault.subject() + "' are no longer shed";
            case TOPOLOGY_HIDDEN -> "The nodes of the Cluster at " + fault.node() + " are known again";
        };
    }

    private static String name(Fault fault) {
        return fault.node().isEmpty() ? "Redis" : "Redis at " + fault.node();
    }
}
