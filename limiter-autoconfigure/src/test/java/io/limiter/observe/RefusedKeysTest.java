package io.limiter.observe;

import static org.assertj.core.api.Assertions.assertThat;

import com.jayway.jsonpath.JsonPath;
import io.limiter.InMemoryCounters;
import io.limiter.RateLimitOverrides;
import io.limiter.RateLimiter;
import io.limiter.limits.RefusalLog;
import io.limiter.support.App;
import io.limiter.support.RedisProcess;
import io.limiter.support.SharedRedis;
import io.limiter.support.Tests;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/** The most refused keys, from the decision to the endpoint's answer. */
@ExtendWith(OutputCaptureExtension.class)
class RefusedKeysTest {

    private static final Duration HOUR = Duration.ofHours(1);
    private static final String EXPOSED = "management.endpoints.web.exposure.include=ratelimits";

    private static WebEndpointResponse<Object> answer(App app, String limit) {
        return app.bean(RateLimitsEndpoint.class).inspect(new String[] {limit, "refused"}, null, null, null, null);
    }

    private static List<String> listed(App app, String limit) {
        return JsonPath.read(answer(app, limit).getBody(), "refused[*].key");
    }

    @Test
    void theTenOffendersAreListedAmongAMillionKeysOfTwoInstances() {
        try (App one = App.with()
                        .set(EXPOSED, "limiter.refused-keys.enabled=true")
                        .start();
                App two = one.twin("management.endpoints.web.exposure.include=health")) {
            String limit = one.define("fixed-window", 1, HOUR);
            two.limiter().define(one.limiter().limit(limit));
            one.bean(RateLimitOverrides.class).set(limit, null, 0, HOUR);
            Tests.until(() -> two.limiter().peek(limit, "k").max() == 0);
            for (int i = 0; i < 1_000_000; i++) {
                RateLimiter limiter = (i % 3 == 0 ? one : two).limiter();
                limiter.tryAcquire(limit, "flood-" + i);
                if (i % 500 == 0) {
                    limiter.tryAcquire(limit, "offender-" + i / 500 % 10);
                }
            }
            Set<String> offenders = Set.copyOf(
                    IntStream.range(0, 10).mapToObj(i -> "offender-" + i).toList());
            Tests.until(() -> Set.copyOf(listed(one, limit)).equals(offenders));
            assertThat(one.keys("refused"))
                    .allMatch(key -> SharedRedis.ask(redis -> redis.zcard(key)) <= RefusalLog.KEYS_KEPT);
        }
    }

    @Test
    void inMemoryAKeyIsListedForFifteenMinutesAlsoInShadowMode() {
        try (App app = App.with().set(EXPOSED, "limiter.store=memory").start()) {
            String limit = app.define("fixed-window", 1, HOUR, more -> more.shadow(true));
            app.allowed(limit, "ann", 3);
            app.allowed(limit, "bob", 1);
            Tests.until(() -> listed(app, limit).equals(List.of("ann")));
            app.bean(InMemoryCounters.class).advance(Duration.ofMinutes(13));
            assertThat(listed(app, limit)).containsExactly("ann");
            app.bean(InMemoryCounters.class).advance(Duration.ofMinutes(2));
            assertThat(listed(app, limit)).isEmpty();
        }
    }

    @Test
    void withoutTheirRightsOnlyTheEndpointComplains(CapturedOutput output) {
        try (RedisProcess redis = RedisProcess.started()) {
            redis.ask(admin -> admin.aclSetUser("app", "on", ">secret", "~limiter:*", "+@all", "-pexpire"));
            try (App app = App.with()
                    .redis(redis.port())
                    .set(
                            EXPOSED,
                            "limiter.timeout=20s",
                            "spring.data.redis.username=app",
                            "spring.data.redis.password=secret")
                    .start()) {
                String limit = app.define("fixed-window", 1, HOUR);
                assertThat(app.allowed(limit, "k", 3)).isOne();
                Tests.until(() -> answer(app, limit).getStatus() == 503);
                assertThat(answer(app, limit).getBody().toString()).contains("+pexpire");
                assertThat(redis.<Set<String>>ask(admin -> admin.keys("*refused*")))
                        .isEmpty();
                assertThat(app.faults()).isEmpty();
                assertThat(output.getAll()).doesNotContain("WARN", "ERROR");
            }
        }
    }
}
