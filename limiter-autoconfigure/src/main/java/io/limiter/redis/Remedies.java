package io.limiter.redis;

import io.limiter.redis.client.Fault;
import java.util.Arrays;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What an operator can do about the errors that waiting will not cure. */
record Remedies(String keyPrefix) {

    private static final String PLAIN = "+incrby +get +pttl +pexpire +del";
    private static final String SCRIPTS = "+eval +evalsha +time +mget +set +incrby +pttl +del";
    private static final Map<String, String> BY_STRATEGY = Map.of(
            "sliding-log",
            SCRIPTS + " +lrange +lindex +rpush +lset +ltrim +pexpireat",
            RedisStore.CONCURRENCY,
            SCRIPTS + " +zcard +zadd +zrem +zincrby +zrangebyscore +zremrangebyscore +pexpireat");
    private static final String OR_PLAIN = "set limiter.strategy to ttl-repair, which needs no scripts";

    /** Null for a fault that may pass by itself. */
    @Nullable
    String forFault(Fault fault) {
        String error = fault.reason();
        String strategy = fault.type() == Fault.Type.REJECTED ? fault.subject() : null;
        if (Fault.isRefusedLogin(error)) {
            return "Check spring.data.redis.username and spring.data.redis.password (for a sentinel, those under "
                    + "spring.data.redis.sentinel), or limiter.redis.url if it is set.";
        }
        if (mentions(
                error, "SSLHandshakeException", "SSLPeerUnverifiedException", "CertPath", "CertificateException")) {
            return "Check spring.data.redis.ssl and the certificates that it trusts.";
        }
        if (mentions(error, "DB index is out of range", "SELECT is not allowed")) {
            return "Check spring.data.redis.database.";
        }
        if (mentions(error, "knows of no primary", "cluster support disabled")) {
            return "Check spring.data.redis.sentinel.master or spring.data.redis.cluster.nodes.";
        }
        if (mentions(error, "OOM ")) {
            return "Free memory in Redis, or raise its maxmemory.";
        }
        boolean plain = strategy != null && RedisStore.PLAIN.contains(strategy);
        String orPlain = plain || strategy == null || strategy.equals(RedisStore.CONCURRENCY) ? "" : ", or " + OR_PLAIN;
        if (mentions(error, "NOPERM", "user executing the script", "ACL failure")) {
            String rights = strategy == null
                    ? "+select +cluster|slots +asking +role +sentinel|get-master-addr-by-name"
                    : plain ? PLAIN : BY_STRATEGY.getOrDefault(strategy, SCRIPTS);
            return "Run ACL SETUSER <user> ~" + keyPrefix + ":* " + rights
                    + (orPlain.isEmpty() ? "" : " (or " + OR_PLAIN + ")");
        }
        if (strategy != null && !plain && mentions(error, "unknown command", "Unknown Redis command", "disabled")) {
            return "Enable EVAL and EVALSHA" + orPlain + ".";
        }
        return mentions(error, "syntax error") ? "Use Redis 6.2 or later, or " + OR_PLAIN + "." : null;
    }

    private static boolean mentions(String error, String... phrases) {
        return Arrays.stream(phrases).anyMatch(error::contains);
    }
}
