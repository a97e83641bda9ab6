package io.limiter.redis.client;

import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A reason why operations fail at present.
 *
 * @param node the node's address; empty while no primary is known
 * @param subject the owner that is shed, or the kind of operation that is rejected; else empty
 * @param reason what Redis or the network said
 */
public record Fault(Type type, String node, String subject, String reason) {

    /** What is wrong. */
    public enum Type {
        /** The node's circuit breaker is open. */
        UNAVAILABLE,
        /** A connection closed with operations in flight. */
        CONNECTION_LOST,
        /** The node answers one kind of operation with errors. */
        REJECTED,
        /** The node is well, but this instance has more for it than it can answer in time. */
        OVERLOADED,
        /** The node is part of a Cluster, and does not say where the other nodes are. */
        TOPOLOGY_HIDDEN
    }

    Fault(Type type, @Nullable Endpoint node, String subject, String reason) {
        this(type, Objects.toString(node, ""), subject, reason);
    }

    /** Whether a reason says that Redis does not accept the user name and password. */
    public static boolean isRefusedLogin(String reason) {
        return Stream.of("WRONGPASS", "NOAUTH", "invalid password", "ERR AUTH").anyMatch(reason::contains);
    }

    /** Equal for faults that differ only in their reason. */
    public Fault identity() {
        return new Fault(type, node, subject, "");
    }
}
