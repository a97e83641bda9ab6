package io.limiter.faults;

import static org.assertj.core.api.Assertions.assertThat;

import com.jayway.jsonpath.JsonPath;
import io.limiter.RateLimitOverrides;
import io.limiter.observe.RateLimitsEndpoint;
import io.limiter.support.App;
import io.limiter.support.Tests;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** One instance has Lettuce, and the other Redisson. */
class ClusterOverridesTest {

    @Test
    void overridesAndRefusedKeysReachEveryInstanceForKeysOfEveryShard() {
        try (Cluster cluster = new Cluster();
                App one = cluster.application("lettuce")
                        .set("limiter.timeout=20s", "management.endpoints.web.exposure.include=ratelimits")
                        .start();
                App two = cluster.application("lettuce")
                        .add(RedissonTest.WithRedisson.class)
                        .set(
                                "spring.application.name=" + one.name(),
                                "limiter.timeout=20s",
                                "limiter.refused-keys.enabled=true")
                        .set("mode=cluster", "address=" + cluster.shards.get(0).address())
                        .start()) {
            String limit = one.define("sliding-log", 1, Invariants.HOUR);
            two.limiter().define(one.limiter().limit(limit));
            List<String> keys = Stream.of(0, 1, 2)
                    .map(shard -> Cluster.keysOn(shard).findFirst().orElseThrow())
                    .toList();
            keys.forEach(key -> one.bean(RateLimitOverrides.class).set(limit, key, 3, Invariants.HOUR));
            Tests.until(() -> two.bean(RateLimitOverrides.class).list().size() == 3);
            assertThat(keys).allMatch(key -> two.allowed(limit, key, 5) == 3);
            Tests.until(() -> JsonPath.read(
                            one.bean(RateLimitsEndpoint.class)
                                    .inspect(new String[] {limit, "refused"}, null, null, null, null)
                                    .getBody(),
                            "refused[*].count")
                    .equals(List.of(2L, 2L, 2L)));
            assertThat(two.faults()).isEmpty();
        }
    }
}
