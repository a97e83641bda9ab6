package io.limiter.benchmarks;

import io.limiter.Charge;
import io.limiter.Decision;
import io.limiter.DecisionListener;
import io.limiter.RateLimitExceededException;
import io.limiter.RateLimitOverrides;
import io.limiter.RateLimited;
import io.limiter.RateLimiter;
import io.limiter.autoconfigure.LimiterAutoConfiguration;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.autoconfigure.data.redis.RedisAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** The limiter in a Boot application, with default settings. An outage fails the run instead of hiding in it. */
@ImportAutoConfiguration({RedisAutoConfiguration.class, LimiterAutoConfiguration.class})
class Ours {

    static class Api {

        @RateLimited(name = "api", key = "#user")
        public boolean call(String user) {
            return true;
        }

        @RateLimited(name = "api", key = "#user")
        @RateLimited(name = "second", key = "#user", max = 1_000_000_000, window = "1d")
        public boolean stacked(String user) {
            return true;
        }

        @RateLimited(
                name = "refund",
                key = "#user",
                max = 1_000_000,
                window = "30d",
                strategy = "fixed-window",
                charge = Charge.ON_FAILURE)
        public boolean refunded(String user) {
            return true;
        }

        @RateLimited(name = "settled", key = "#user", cost = "2", actualCost = "1")
        public boolean settled(String user) {
            return true;
        }
    }

    static class OutageWatch implements DecisionListener {

        private volatile boolean seen;

        @Override
        public void onDecision(Decision decision) {
            if (decision.outcome() == Decision.Outcome.OUTAGE) {
                seen = true;
            }
        }
    }

    static List<String> arguments(Redis redis) {
        return List.of(
                "--spring.application.name=bench",
                "--logging.level.root=error",
                "--spring.main.banner-mode=off",
                "--spring.data.redis.host=" + Redis.HOST,
                redis.isCluster()
                        ? "--spring.data.redis.cluster.nodes=" + redis.addresses(",")
                        : "--spring.data.redis.port=" + redis.port());
    }

    static Contender open(String name, Redis redis, long max, Duration window) {
        String variant = name.substring(0, name.indexOf('/'));
        List<String> arguments = new ArrayList<>(arguments(redis));
        String strategy = name.substring(variant.length() + 1);
        if (!strategy.equals("concurrency")) {
            arguments.add("--limiter.limits.api.window=" + window);
        }
        if (variant.equals("no-prefetch")) {
            arguments.add("--limiter.limits.api.prefetch=false");
        }
        arguments.addAll(List.of(
                "--limiter.limits.api.strategy=" + strategy,
                "--limiter.limits.settled.max=" + max,
                "--limiter.limits.settled.window=" + window,
                "--limiter.limits.api.max=" + max,
                "--spring.data.redis.client-type=" + (variant.equals("jedis") ? "jedis" : "lettuce")));
        ConfigurableApplicationContext context = new SpringApplicationBuilder(Ours.class, Api.class, OutageWatch.class)
                .web(WebApplicationType.NONE)
                .run(arguments.toArray(String[]::new));
        Api api = context.getBean(Api.class);
        RateLimiter limiter = context.getBean(RateLimiter.class);
        if (variant.equals("overrides") && max > RateLimitOverrides.MOST_OVERRIDES) {
            RateLimitOverrides overrides = context.getBean(RateLimitOverrides.class);
            IntStream.range(0, RateLimitOverrides.MOST_OVERRIDES)
                    .parallel()
                    .forEach(i -> overrides.set("api", "user-" + i, max + 1 + i % 3, Duration.ofHours(1)));
        }
        Predicate<String> call = switch (variant) {
            case "bean" -> user -> limiter.tryAcquire("api", user).allowed();
            case "stacked" -> api::stacked;
            case "settled" -> api::settled;
            case "refund" -> api::refunded;
            default -> api::call;
        };
        return new Contender(
                user -> {
                    try {
                        return call.test(user);
                    } catch (RateLimitExceededException _) {
                        return false;
                    }
                },
                () -> {
                    Programs.check(!context.getBean(OutageWatch.class).seen, "some calls were decided without Redis");
                    context.close();
                });
    }
}
