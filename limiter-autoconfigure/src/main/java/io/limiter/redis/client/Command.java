package io.limiter.redis.client;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A Redis command, in terms that both clients understand. */
public final class Command {

    private final String name;
    private final List<byte[]> arguments;

    public Command(String name, List<byte[]> arguments) {
        this.name = name;
        this.arguments = arguments;
    }

    public static Command of(String name, Object... arguments) {
        return new Command(name, Arrays.stream(arguments).map(Command::bytes).toList());
    }

    public static byte[] bytes(Object argument) {
        return argument.toString().getBytes(StandardCharsets.UTF_8);
    }

    /** A string or integer reply as text; empty for null. */
    public static String text(@Nullable Object reply) {
        return reply instanceof byte[] bytes ? new String(bytes, StandardCharsets.UTF_8) : Objects.toString(reply, "");
    }

    String name() {
        return name;
    }

    public List<byte[]> arguments() {
        return arguments;
    }
}
