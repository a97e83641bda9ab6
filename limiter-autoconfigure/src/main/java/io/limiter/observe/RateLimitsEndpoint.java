package io.limiter.observe;

import io.limiter.ClientIpResolver;
import io.limiter.Decision;
import io.limiter.RateLimitOverride;
import io.limiter.RateLimiter;
import io.limiter.RateLimiterUnavailableException;
import io.limiter.StoredKey;
import io.limiter.limits.ActiveOverride;
import io.limiter.limits.DefaultRateLimitOverrides;
import io.limiter.limits.Durations;
import io.limiter.limits.Keys;
import io.limiter.limits.LimitRegistry;
import io.limiter.limits.OverrideTable;
import io.limiter.limits.RefusalLog;
import io.limiter.limits.Usage;
import java.security.Principal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.SecurityContext;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;

/**
 * Lists the limits, their overrides and their most refused keys, and acts on a key.
 *
 * <p>A limit's name may have slashes, so each operation takes the whole path. Errors are answered here, because Boot's
 * error page hides their cause. Optional parameters carry two annotations, since Boot 3 reads Spring's and Boot 4 reads
 * JSpecify's.
 */
@Endpoint(id = RateLimitsEndpoint.ID, defaultAccess = Access.READ_ONLY)
public final class RateLimitsEndpoint {

    public static final String ID = "ratelimits";

    private static final Log LOG = LogFactory.getLog(RateLimitsEndpoint.class);
    private static final String OVERRIDES = "overrides";
    private static final String REFUSED = "refused";

    private final LimitRegistry limits;
    private final LimitListing listing;
    private final RateLimiter limiter;
    private final DefaultRateLimitOverrides overrides;
    private final @Nullable RefusedKeys refused;
    private final KeyFinder keys;

    /** A limit, and what follows its name in a path: empty, or one of its listings. */
    private record Route(String limit, String listing) {}

    /** {@code refused} is null where that is switched off, and {@code addresses} outside a web application. */
    public RateLimitsEndpoint(
            LimitRegistry limits,
            LimitListing listing,
            RateLimiter limiter,
            DefaultRateLimitOverrides overrides,
            @Nullable RefusedKeys refused,
            @Nullable ClientIpResolver addresses) {
        this.limits = limits;
        this.listing = listing;
        this.limiter = limiter;
        this.overrides = overrides;
        this.refused = refused;
        this.keys = new KeyFinder(limits, limiter, addresses);
    }

    @ReadOperation
    public Map<String, Object> limits(@org.springframework.lang.Nullable @Nullable Boolean traffic) {
        return listing.describe(Boolean.TRUE.equals(traffic));
    }

    /** With no key it inspects the counter that all callers share. {@code first} shortens the list of overrides. */
    @ReadOperation
    public WebEndpointResponse<Object> inspect(
            @Selector(match = Selector.Match.ALL_REMAINING) String[] name,
            @org.springframework.lang.Nullable @Nullable Object key,
            @org.springframework.lang.Nullable @Nullable String storedKey,
            @org.springframework.lang.Nullable @Nullable String plan,
            @org.springframework.lang.Nullable @Nullable Integer first) {
        return answer(name, List.of(OVERRIDES, REFUSED), WebEndpointResponse.STATUS_NOT_FOUND, route -> {
            StoredKey found = keys.find(route.limit, key, storedKey);
            return switch (route.listing) {
                case OVERRIDES ->
                    overridesOf(route.limit, found, first == null ? Integer.MAX_VALUE : Math.max(0, first));
                case REFUSED -> mostRefusedOf(route.limit);
                default -> state(limiter.peek(route.limit, found, plan));
            };
        });
    }

    /** With no key it overrides the whole limit. */
    @WriteOperation
    public WebEndpointResponse<Object> override(
            SecurityContext caller,
            @Selector(match = Selector.Match.ALL_REMAINING) String[] name,
            @org.springframework.lang.Nullable @Nullable Object key,
            @org.springframework.lang.Nullable @Nullable String storedKey,
            @org.springframework.lang.Nullable @Nullable String max,
            @org.springframework.lang.Nullable @Nullable String duration) {
        return answer(name, List.of(OVERRIDES), WebEndpointResponse.STATUS_BAD_REQUEST, route -> {
            if (max == null || !max.strip().matches("-?\\d{1,18}")) {
                throw new IllegalArgumentException("The max is missing or is no whole number. Give 0 for a ban.");
            }
            if (duration == null || duration.isBlank()) {
                throw new IllegalArgumentException(
                        "The duration is missing. Every override ends: give one such as 7d.");
            }
            Duration lasts = Durations.parse(duration, "duration");
            StoredKey found = keys.find(route.limit, key, storedKey);
            return describe(overrides.by(userOf(caller)).set(route.limit, found, Long.parseLong(max.strip()), lasts));
        });
    }

    /** Resets a key's counter, or removes an override. */
    @DeleteOperation
    public WebEndpointResponse<Object> reset(
            SecurityContext caller,
            @Selector(match = Selector.Match.ALL_REMAINING) String[] name,
            @org.springframework.lang.Nullable @Nullable Object key,
            @org.springframework.lang.Nullable @Nullable String storedKey) {
        return answer(name, List.of(OVERRIDES), WebEndpointResponse.STATUS_BAD_REQUEST, route -> {
            StoredKey found = keys.find(route.limit, key, storedKey);
            if (route.listing.equals(OVERRIDES)) {
                overrides.by(userOf(caller)).remove(route.limit, found);
            } else {
                limiter.reset(route.limit, found);
                LOG.info("Counter of limit '" + route.limit + "' for key " + Keys.encode(found) + " reset, by "
                        + Keys.escape(userOf(caller)));
            }
            return null;
        });
    }

    private WebEndpointResponse<Object> answer(
            String[] path, List<String> listings, int statusIfUnknown, Function<Route, @Nullable Object> work) {
        String name = String.join("/", path);
        Route route = route(name, listings);
        if (route == null) {
            return error(statusIfUnknown, "There is no such limit: '" + name + "'.");
        }
        try {
            Object body = work.apply(route);
            return body == null
                    ? new WebEndpointResponse<>(WebEndpointResponse.STATUS_NO_CONTENT)
                    : new WebEndpointResponse<>(body);
        } catch (IllegalArgumentException e) {
            return error(WebEndpointResponse.STATUS_BAD_REQUEST, String.valueOf(e.getMessage()));
        } catch (RateLimiterUnavailableException e) {
            return error(WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE, String.valueOf(e.getMessage()));
        }
    }

    private @Nullable Route route(String path, List<String> listings) {
        List<String> names =
                limits.all().stream().map(active -> active.settings().name()).toList();
        if (names.contains(path)) {
            return new Route(path, "");
        }
        int slash = path.lastIndexOf('/');
        Route route = new Route(path.substring(0, Math.max(0, slash)), path.substring(slash + 1));
        return names.contains(route.limit) && listings.contains(route.listing) ? route : null;
    }

    private Map<String, Object> overridesOf(String limit, @Nullable StoredKey key, int first) {
        return Map.of(
                "count",
                limits.overrides().of(limit).count(),
                OVERRIDES,
                overrides.list(limit, key, first).stream().map(this::describe).toList());
    }

    private Map<String, Object> mostRefusedOf(String limit) {
        List<Map<String, Object>> rows = new ArrayList<>();
        if (refused != null) {
            for (RefusalLog.Refusals refusals : refused.top(limit)) {
                Map<String, Object> row = describe(refusals.key());
                row.put("count", refusals.count());
                rows.add(row);
            }
        }
        return Map.of("enabled", refused != null, REFUSED, rows);
    }

    private Map<String, Object> describe(RateLimitOverride override) {
        String key = override.key() == null ? null : override.key().text();
        ActiveOverride active =
                limits.overrides().find(override.limit(), key == null ? OverrideTable.WHOLE_LIMIT : key);
        Map<String, Object> row = key == null ? new LinkedHashMap<>() : describe(key);
        row.put("max", override.max());
        row.put("expiresAt", override.expiresAt().toString());
        row.put("expiresInMillis", active == null ? 0 : active.millisLeft());
        return row;
    }

    private static Map<String, Object> describe(String storedKey) {
        Map<String, Object> row = new LinkedHashMap<>();
        row.put("key", Keys.decode(storedKey));
        row.put("storedKey", storedKey);
        return row;
    }

    private static Map<String, Object> state(Decision decision) {
        Map<String, Object> state = Usage.of(decision);
        state.put("key", decision.key());
        return state;
    }

    private static String userOf(SecurityContext caller) {
        Principal principal = caller.getPrincipal();
        return principal == null ? "anonymous" : principal.getName();
    }

    private static WebEndpointResponse<Object> error(int status, String cause) {
        return new WebEndpointResponse<>(Map.of("status", status, "message", cause), status);
    }
}
