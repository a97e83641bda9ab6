package io.limiter.autoconfigure;

import io.limiter.Charge;
import io.limiter.InvalidLimitException;
import io.limiter.OnOutage;
import io.limiter.limits.ConfiguredLimit;
import io.limiter.limits.LimitCatalog;
import java.time.Duration;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.StringUtils;

/**
 * The {@code limiter.*} properties.
 *
 * @param enabled Whether to limit at all. When false, every call runs and Redis is not used.
 * @param strategy Strategy of the limits that name none.
 * @param store Where counters are kept. Memory is for tests: it runs the same algorithms, for one instance.
 * @param keyPrefix Start of every Redis key. The application's name follows it.
 * @param timeout Longest that a call waits for Redis, connecting and queueing included.
 * @param onOutage What decides a call while Redis gives no answer, for limits that do not say.
 * @param zone Time zone of calendar windows.
 * @param trustedProxies Addresses and ranges of the proxies whose forwarding header is believed.
 * @param clientIpHeader Header in which a trusted proxy names the client: X-Forwarded-For, Forwarded, or one that
 *     holds a single address.
 * @param ipv6Prefix Leading bits of an IPv6 address that make one client.
 * @param exempt Addresses and ranges of the clients that pass every inbound limit.
 * @param maxWaiters Most calls that may wait for a permit at once. Further ones are refused. One key gets at most
 *     three quarters of the free places.
 * @param redis A Redis for the limiter alone.
 * @param http Responses.
 * @param refusalCache Refusals that are remembered.
 * @param refusedKeys The most refused keys of each limit.
 * @param limits Settings of single limits, by name. They override the annotation of that name.
 */
@ConfigurationProperties("limiter")
public record LimiterProperties(
        @DefaultValue("true") boolean enabled,
        @DefaultValue("fixed-window") String strategy,
        @DefaultValue("redis") Store store,
        @DefaultValue("limiter") String keyPrefix,
        @DefaultValue("500ms") Duration timeout,
        @DefaultValue("local") OnOutage onOutage,
        @DefaultValue("UTC") ZoneId zone,
        @DefaultValue List<String> trustedProxies,
        @DefaultValue("X-Forwarded-For") String clientIpHeader,
        @DefaultValue("64") int ipv6Prefix,
        @DefaultValue List<String> exempt,
        @DefaultValue("1000") int maxWaiters,
        @DefaultValue Redis redis,
        @DefaultValue Http http,
        @DefaultValue RefusalCache refusalCache,
        @DefaultValue RefusedKeys refusedKeys,
        @DefaultValue Map<String, Limit> limits) {

    public LimiterProperties {
        keyPrefix = StringUtils.trimTrailingCharacter(keyPrefix.strip(), ':');
        check(keyPrefix.matches("[\\w.:/-]{1,32}"), "key-prefix", "1 to 32 letters, digits and :._-/");
        check(timeout.toMillis() >= 10 && timeout.toMinutes() < 10, "timeout", "a duration from 10ms to under 10m");
        clientIpHeader = clientIpHeader.strip();
        check(clientIpHeader.matches("[\\w-]{1,100}"), "client-ip-header", "the name of one header, such as X-Real-IP");
        check(ipv6Prefix >= 1 && ipv6Prefix <= 128, "ipv6-prefix", "a number from 1 to 128");
        check(maxWaiters >= 0, "max-waiters", "0 or more");
    }

    /** The part of these properties that makes limits. */
    LimitCatalog.Settings forLimits() {
        return new LimitCatalog.Settings(strategy, zone, limits, enabled && store == Store.REDIS);
    }

    private static void check(boolean valid, String property, String range) {
        if (!valid) {
            throw new InvalidLimitException("limiter." + property + " is out of range.", "Use " + range + ".");
        }
    }

    /** Where counters are kept. */
    public enum Store {
        /** In Redis, shared by all instances. */
        REDIS,
        /** In this JVM. */
        MEMORY
    }

    /** How responses show a limit's counts. */
    public enum HeaderStyle {
        /** X-RateLimit-Limit, X-RateLimit-Remaining and X-RateLimit-Reset. */
        X_RATELIMIT,
        /** RateLimit-Policy and RateLimit, as in draft-ietf-httpapi-ratelimit-headers-10. */
        IETF,
        /** Not at all. A refusal still has Retry-After. */
        NONE
    }

    /**
     * The {@code limiter.redis.*} properties.
     *
     * @param url Redis to count in, such as redis://user:password@host:6379/0. Defaults to the application's.
     */
    public record Redis(@Nullable String url) {

        public Redis {
            url = StringUtils.hasText(url) ? url : null;
        }

        /** The URL may hold a password. */
        @Override
        public String toString() {
            return "Redis[url=" + (url == null ? null : "******") + "]";
        }
    }

    /**
     * The {@code limiter.http.*} properties.
     *
     * @param headers How responses show a limit's counts.
     */
    public record Http(@DefaultValue("x-ratelimit") HeaderStyle headers) {}

    /**
     * The {@code limiter.refusal-cache.*} properties.
     *
     * @param ttl Longest that an exhausted key is refused without asking Redis. 0 always asks.
     * @param size Most exhausted keys that are remembered.
     */
    public record RefusalCache(
            @DefaultValue("100ms") Duration ttl,
            @DefaultValue("20000") int size) {

        public RefusalCache {
            check(!ttl.isNegative() && ttl.toDays() < 1, "refusal-cache.ttl", "a duration from 0s to under 1d");
            check(size >= 0, "refusal-cache.size", "0 or more");
        }
    }

    /**
     * The {@code limiter.refused-keys.*} properties.
     *
     * @param enabled Whether to keep the most refused keys in Redis. By default they are kept where the
     *     ratelimits endpoint is exposed.
     */
    public record RefusedKeys(@Nullable Boolean enabled) {}

    /**
     * The {@code limiter.limits.<name>.*} properties. What is not set stays as the annotation has it.
     *
     * @param max Permits per window.
     * @param window A duration with its unit, calendar-day or calendar-month.
     * @param strategy A built-in strategy, or the name of a CounterStrategy bean.
     * @param burst Permits that a token bucket holds. Defaults to the max.
     * @param plans Max for each value of the annotation's plan.
     * @param charge Which calls keep their permits.
     * @param penalty How long a key that exceeds the limit is refused.
     * @param maxWait How long a call may wait for a permit before it is refused.
     * @param onOutage What decides a call while Redis gives no answer.
     * @param shadow Whether to count and report, and never refuse.
     * @param prefetch Whether a busy key takes permits in blocks and spends them in memory. Defaults to true
     *     where the charge is always and the strategy allows it.
     * @param headers Whether responses show the counts. Defaults to true if the charge is always.
     * @param enabled Whether the limit applies.
     * @param programmatic Whether the limit is used from code, so that no annotation needs to name it.
     * @param lease How long a concurrency permit outlives an instance that has died. Defaults to 10s.
     * @param outbound Whether the limit protects a provider that the application calls.
     * @param paths Path patterns of the requests that the limit applies to, with no annotation.
     * @param excludePaths Path patterns of the requests that it leaves out.
     * @param methods HTTP methods that it applies to. Defaults to all. GET covers HEAD.
     * @param logins Whether the limit guards Spring Security's form and Basic logins.
     * @param key For paths and logins, an expression for whose calls count together.
     * @param cost For paths and logins, an expression for the permits that a call takes.
     * @param condition For paths and logins, an expression for whether the limit applies to a call.
     * @param plan For paths and logins, an expression for the plan whose max applies.
     * @param maxFrom For paths and logins, an expression for the max of a call.
     * @param message For paths and logins, the text of the refusal.
     */
    public record Limit(
            @Nullable Long max,
            @Nullable String window,
            @Nullable String strategy,
            @Nullable Long burst,
            @DefaultValue Map<String, Long> plans,
            @Nullable Charge charge,
            @Nullable Duration penalty,
            @Nullable Duration maxWait,
            @Nullable OnOutage onOutage,
            boolean shadow,
            @Nullable Boolean prefetch,
            @Nullable Boolean headers,
            @DefaultValue("true") boolean enabled,
            boolean programmatic,
            @Nullable Duration lease,
            @Nullable Boolean outbound,
            @DefaultValue List<String> paths,
            @DefaultValue List<String> excludePaths,
            @DefaultValue List<String> methods,
            boolean logins,
            @Nullable String key,
            @Nullable String cost,
            @Nullable String condition,
            @Nullable String plan,
            @Nullable String maxFrom,
            @Nullable String message)
            implements ConfiguredLimit {}
}
