package io.limiter.redis;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.core.io.ClassPathResource;
import org.springframework.data.redis.core.script.RedisScript;

/** Puts together the script for each mix of strategies, so that a batch does not pay for those that it does not use. */
final class Scripts {

    private static final List<String> PARTS = Stream.concat(
                    RedisStore.ATOMIC.stream(), Stream.of(RedisStore.CONCURRENCY, "blocks"))
            .toList();
    static final int BLOCKS = mixOf("blocks");
    private static final int WITHOUT_HELPERS = mixOf("fixed-window") | mixOf(RedisStore.CONCURRENCY);

    private final Script[] byMix = new Script[1 << PARTS.size()];

    record Script(String text, String sha) {}

    /** {@code clock} is Lua that sets {@code now_us}. */
    Scripts(String clock) {
        List<String> parts = PARTS.stream().map(Scripts::source).toList();
        String start = clock + source("common");
        String helpers = source("arithmetic") + source("counters");
        String end = source("penalty") + source("batch");
        for (int mix = 0; mix < byMix.length; mix++) {
            StringBuilder text = new StringBuilder(start).append((mix & ~WITHOUT_HELPERS) == 0 ? "" : helpers);
            for (int i = 0; i < parts.size(); i++) {
                text.append((mix & (1 << i)) == 0 ? "" : parts.get(i));
            }
            RedisScript<?> script = RedisScript.of(text.append(end).toString());
            byMix[mix] = new Script(script.getScriptAsString(), script.getSha1());
        }
    }

    static int mixOf(String strategy) {
        return 1 << PARTS.indexOf(strategy);
    }

    Script forMix(int mix) {
        return byMix[mix];
    }

    static String source(String name) {
        try {
            return new ClassPathResource(name + ".lua", Scripts.class).getContentAsString(StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
