package io.limiter.redis;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Tracks which nodes are out of reach, and writes one line for each change. */
final class FaultLog {

    private static final Log LOG = LogFactory.getLog(FaultLog.class);

    private final Remedies remedies;
    private final Map<NodeQueue, Outage> outages = new HashMap<>();
    private volatile List<String> current = List.of();

    private record Outage(String description, @Nullable String remedy) {}

    FaultLog(Remedies remedies) {
        this.remedies = remedies;
    }

    List<String> current() {
        return current;
    }

    /** Request on the timer's thread, with the lanes that own slots. */
    void update(Set<NodeQueue> lanes) {
        outages.keySet().removeIf(lane -> {
            boolean over = !lanes.contains(lane) || lane.link().outage() == null;
            if (over) {
                LOG.info(name(lane) + (lanes.contains(lane) ? " is back" : " has been succeeded")
                        + "; counting in Redis resumes");
            }
            return over;
        });
        for (NodeQueue lane : lanes) {
            RedisFault fault = lane.link().outage();
            if (fault != null) {
                Outage outage = new Outage(
                        name(lane) + " is out of reach: " + fault.reason(), remedies.forError(fault.reason(), null));
                Outage before = outages.put(lane, outage);
                String line = outage.description + ". Each limit's outage policy decides meanwhile.";
                if (outage.remedy != null && (before == null || !outage.remedy.equals(before.remedy))) {
                    LOG.error(line + " " + outage.remedy);
                } else if (before == null) {
                    LOG.warn(line);
                }
            }
        }
        current = outages.values().stream().map(Outage::description).sorted().toList();
    }

    private static String name(NodeQueue lane) {
        return lane.endpoint() == null ? "The Redis primary" : "Redis at " + lane.endpoint();
    }
}
