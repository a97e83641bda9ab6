package io.limiter.autoconfigure;

import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisURI;
import io.lettuce.core.protocol.ProtocolVersion;
import io.limiter.InvalidLimitException;
import java.util.Locale;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** Reads {@code limiter.redis.url}. */
final class RedisUrl {

    private RedisUrl() {}

    /** A factory that only holds the settings, and is never started. */
    static RedisConnectionFactory factory(String url) {
        try {
            RedisURI uri = RedisURI.create(withLowerCaseScheme(url.strip()));
            // RESP2 logs in with a plain AUTH, which every proxy understands.
            LettuceClientConfiguration client = LettuceClientConfiguration.builder()
                    .apply(uri)
                    .clientOptions(ClientOptions.builder()
                            .protocolVersion(ProtocolVersion.RESP2)
                            .build())
                    .build();
            return new LettuceConnectionFactory(LettuceConnectionFactory.createRedisConfiguration(uri), client);
        } catch (IllegalArgumentException | IllegalStateException _) {
            // The parser's message repeats the URL, which may hold a password.
            throw new InvalidLimitException(
                    "limiter.redis.url is not a Redis URL.",
                    "Write it like redis://user:password@host:6379/0, or with rediss:// for TLS. "
                            + "Percent-encode special characters in the password.");
        }
    }

    private static String withLowerCaseScheme(String url) {
        int end = Math.max(0, url.indexOf("://"));
        return url.substring(0, end).toLowerCase(Locale.ROOT) + url.substring(end);
    }
}
