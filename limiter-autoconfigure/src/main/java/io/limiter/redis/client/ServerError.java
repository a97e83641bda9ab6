package io.limiter.redis.client;

import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** An error that Redis answered with, and what it means for the commands that met it. */
record ServerError(String message) {

    /** A script quotes the error of its inner command, so these may stand anywhere in a message. */
    private static final List<String> OF_NODE = List.of(
            "OOM command",
            "NOREPLICAS ",
            "MISCONF ",
            "LOADING ",
            "BUSY ",
            "MASTERDOWN ",
            "CLUSTERDOWN The cluster",
            "max number of clients");

    private static final List<String> OF_CONNECTION = List.of("READONLY ", "NOAUTH ");

    // An unknown command is echoed with its arguments, which hold callers' keys.
    ServerError {
        int arguments = message.indexOf(" with args beginning");
        message = arguments < 0 ? message : StringUtils.trimTrailingCharacter(message.substring(0, arguments), ',');
    }

    /** The first error among the replies that is not about a key's value. */
    static @Nullable ServerError among(List<@Nullable Object> replies) {
        for (Object reply : replies) {
            if (reply instanceof ServerError error && !error.isAboutValue()) {
                return error;
            }
        }
        return null;
    }

    String code() {
        return message.split(" ", 2)[0];
    }

    /** Where a {@code MOVED} or {@code ASK} points, as {@code host:port}. */
    String target() {
        return message.substring(message.lastIndexOf(' ') + 1);
    }

    /** Whether the node takes no writes at all for now. Nothing was written. */
    boolean stopsNode() {
        return needsNewConnection() || OF_NODE.stream().anyMatch(message::contains);
    }

    /** Behind a DNS name or a proxy, a new connection leads to the new primary. It also logs in afresh. */
    boolean needsNewConnection() {
        return OF_CONNECTION.stream().anyMatch(message::contains);
    }

    /** Proxies each have their own words for it. */
    boolean isCrossSlot() {
        return message.startsWith("CROSSSLOT") || message.contains("same slot");
    }

    // A script deals with such keys itself, so its errors, which name it, are never of this sort.
    private boolean isAboutValue() {
        return (message.startsWith("WRONGTYPE")
                        || message.contains("not an integer")
                        || message.contains("would overflow"))
                && !message.contains("script");
    }
}
