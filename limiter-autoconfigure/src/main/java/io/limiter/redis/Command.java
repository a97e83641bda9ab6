package io.limiter.redis;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A Redis command, in terms that both clients understand. */
final class Command {

    /** The reply to a command that Redis refused. Others are a Long, a byte array, a list of those, or null. */
    record ErrorReply(String message) {}

    private final String name;
    private final List<byte[]> arguments;

    Command(String name, List<byte[]> arguments) {
        this.name = name;
        this.arguments = arguments;
    }

    static Command of(String name, Object... arguments) {
        return new Command(name, Arrays.stream(arguments).map(Command::bytes).toList());
    }

    static byte[] bytes(Object argument) {
        return argument.toString().getBytes(StandardCharsets.UTF_8);
    }

    /** A string or integer reply as text; empty for null. */
    static String text(@Nullable Object reply) {
        return reply instanceof byte[] bytes ? new String(bytes, StandardCharsets.UTF_8) : Objects.toString(reply, "");
    }

    String name() {
        return name;
    }

    List<byte[]> arguments() {
        return arguments;
    }
}
