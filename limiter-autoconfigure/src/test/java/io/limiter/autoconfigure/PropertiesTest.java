package io.limiter.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.limiter.InvalidLimitException;
import io.limiter.OnOutage;
import io.limiter.RateLimit;
import io.limiter.RateLimited;
import io.limiter.redis.RedisStore;
import io.limiter.support.App;
import io.limiter.support.Tests;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.env.PropertiesPropertySourceLoader;
import org.springframework.boot.env.PropertySourceLoader;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.cloud.context.environment.EnvironmentChangeEvent;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.core.io.ByteArrayResource;

@ExtendWith(OutputCaptureExtension.class)
class PropertiesTest {

    private static final RateLimit TUNED = RateLimit.builder("per-buyer")
            .max(7)
            .window(Duration.ofMinutes(2))
            .strategy("token-bucket")
            .burst(3L)
            .plans(Map.of("pro-plus", 70L))
            .maxWait(Duration.ofMillis(200))
            .penalty(Duration.ofMinutes(10))
            .onOutage(OnOutage.DENY)
            .headers(false)
            .build();

    static class Api {
        @RateLimited(name = "per-buyer", max = 1, window = "1h", strategy = "sliding-log", onOutage = OnOutage.ALLOW)
        public void buy() {}

        @RateLimited(key = "api.search", max = 1, window = "1h")
        public void search() {}
    }

    private static App.Builder inMemory() {
        return App.with(Api.class).set("limiter.store=memory");
    }

    private static PropertySource<?> file(PropertySourceLoader loader, String text) {
        return Tests.get(() -> loader.load("file", new ByteArrayResource(text.getBytes(StandardCharsets.UTF_8)) {
                    @Override
                    public String getFilename() {
                        return "application.txt";
                    }
                }))
                .get(0);
    }

    private static PropertySource<?> variables(String... assignments) {
        return new SystemEnvironmentPropertySource(
                "test-systemEnvironment",
                Arrays.stream(assignments)
                        .map(text -> text.split("=", 2))
                        .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1])));
    }

    static Stream<PropertySource<?>> spellings() {
        String yaml = """
                limiter:
                  limits:
                    per-buyer:
                      max: 7
                      window: 2m
                      strategy: token-bucket
                      burst: 3
                      plans: { pro-plus: 70 }
                      max-wait: 200ms
                      penalty: 10m
                      on-outage: deny
                      headers: off
                """;
        String properties = Stream.of(
                        "max = 7 ",
                        "window=PT2M ",
                        "strategy=TOKEN_BUCKET ",
                        "burst:3",
                        "plans.pro-plus=70",
                        "maxWait=200MS ",
                        "penalty=${ban:600s}",
                        "on_outage=Deny ",
                        "headers=FALSE ")
                .map(line -> "limiter.limits.perBuyer." + line)
                .collect(Collectors.joining("\r\n"));
        String[] settings = {
            "MAX=7",
            "WINDOW=120s",
            "STRATEGY=tokenBucket",
            "BURST=3",
            "PLANS_PRO_PLUS=70",
            "MAX_WAIT=200ms",
            "PENALTY=10m",
            "ONOUTAGE=DENY",
            "HEADERS=false"
        };
        return Stream.of(
                file(new YamlPropertySourceLoader(), yaml),
                file(new YamlPropertySourceLoader(), yaml.replace("\n", "\r\n")),
                file(new PropertiesPropertySourceLoader(), properties),
                variables(Arrays.stream(settings)
                        .map(setting -> "LIMITER_LIMITS_PER_BUYER_" + setting)
                        .toArray(String[]::new)),
                variables(Arrays.stream(settings)
                        .map(setting -> "LIMITER_LIMITS_PERBUYER_" + setting)
                        .toArray(String[]::new)));
    }

    @ParameterizedTest
    @MethodSource("spellings")
    void propertiesOverrideTheAnnotationHoweverTheyAreTyped(PropertySource<?> source) {
        try (App app = inMemory().source(source).start()) {
            assertThat(app.limiter().limit("per-buyer")).isEqualTo(TUNED);
        }
    }

    @Test
    void aVariableOverridesAFileAndKeepsItsSpelling() {
        try (App app = inMemory()
                .set(
                        "limiter.limits.api.search.max=5",
                        "limiter.limits.from-code.max=1",
                        "limiter.limits.from-code.window=1m",
                        "limiter.limits.from-code.programmatic=true")
                .source(variables(
                        "LIMITER_LIMITS_FROMCODE_MAX=2",
                        "LIMITER_STRATEGY=SLIDING_WINDOW",
                        "LIMITER_ON_OUTAGE=deny",
                        "LIMITER_REFUSAL_CACHE_TTL=1s",
                        "LIMITER_TRUSTED_PROXIES=10.0.0.0/8, ::1",
                        "LIMITER_HTTP_HEADERS=IETF",
                        "LIMITER_SERVICE_HOST=10.0.0.1",
                        "LIMITER_PORT=tcp://10.0.0.1:80"))
                .start()) {
            assertThat(app.limiter().limit("api.search"))
                    .extracting(RateLimit::max, RateLimit::strategy)
                    .containsExactly(5L, "sliding-window");
            assertThat(app.limiter().limit("from-code"))
                    .extracting(RateLimit::name, RateLimit::max)
                    .containsExactly("from-code", 2L);
            LimiterProperties read = PropertiesReader.read(app.context().getEnvironment());
            assertThat(List.of(
                            read.onOutage(),
                            read.refusalCache().ttl(),
                            read.trustedProxies(),
                            read.http().headers()))
                    .containsExactly(
                            OnOutage.DENY,
                            Duration.ofSeconds(1),
                            List.of("10.0.0.0/8", "::1"),
                            LimiterProperties.HeaderStyle.IETF);
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "limiter.stratgy=token-bucket | limiter.stratgy | Did you mean strategy?",
                "limiter.http.header=none | limiter.http.header | Did you mean http.headers?",
                "limiter.limits.per-buyer.maxx=1 | per-buyer.maxx | Did you mean max?",
                "limiter.limits.per-buyer=5 | limiter.limits.per-buyer | Known are",
                "limiter.limits.per-byer.max=1 | no annotation names it | Did you mean per-buyer?",
                "limiter.limits.per-buyer.max=many | per-buyer].max | 'many' is not a valid value",
                "limiter.limits.per-buyer.window=60 | limiter.limits.per-buyer | has no unit",
                "limiter.limits.per-buyer.penalty=10 | penalty | has no unit",
                "limiter.limits.per-buyer.burst=5 | has no burst | token-bucket",
                "limiter.limits.per-buyer.prefetch=true | cannot prefetch | fixed-window",
                "limiter.limits.other.programmatic=true | limiter.limits.other | max is missing",
                "limiter.strategy=leaky | limiter.strategy | no strategy 'leaky'",
                "limiter.timeout=5 | limiter.timeout | has no unit",
                "limiter.timeout=1ms | limiter.timeout | out of range",
                "limiter.enabled=maybe | limiter.enabled | not a valid value",
                "limiter.on-outage=open | limiter.on-outage | LOCAL, DENY, ALLOW",
                "limiter.zone=Mars/Base | limiter.zone | not a valid value",
                "limiter.key-prefix={a} | limiter.key-prefix | letters"
            })
    void aBadPropertyStopsStartup(String assignment, String place, String cause) {
        assertThat(App.with(Api.class).set(assignment).mistake()).contains(place, cause);
    }

    static Stream<PropertySource<?>> lists() {
        String yaml = """
                limiter:
                  exempt: [10.0.0.0/8, "::1"]
                  trusted-proxies: [10.0.0.0/8, "::1"]
                  limits.public-api:
                    paths:
                      - /a/**
                      - /b/{id:\\d{1,3}}
                    exclude-paths: [/a/x]
                    methods: [GET, POST]
                """;
        String properties = """
                limiter.exempt=10.0.0.0/8 , ::1,
                limiter.trustedProxies[1]=::1
                limiter.trustedProxies[0]=10.0.0.0/8
                limiter.limits.public-api.paths=${more:/a/**}, /b/{id:\\\\d{1,3}}
                limiter.limits.public-api.excludePaths=/a/x
                limiter.limits.public-api.methods=${verbs:GET,POST}
                """;
        return Stream.of(
                file(new YamlPropertySourceLoader(), yaml),
                file(new PropertiesPropertySourceLoader(), properties),
                variables(
                        "LIMITER_EXEMPT=10.0.0.0/8,::1",
                        "LIMITER_TRUSTED_PROXIES_0=10.0.0.0/8",
                        "LIMITER_TRUSTED_PROXIES_1=::1",
                        "LIMITER_LIMITS_PUBLIC_API_PATHS_0=/a/**",
                        "LIMITER_LIMITS_PUBLIC_API_PATHS_1_=/b/{id:\\d{1,3}}",
                        "LIMITER_LIMITS_PUBLIC_API_EXCLUDE_PATHS=/a/x",
                        "LIMITER_LIMITS_PUBLICAPI_METHODS=GET, POST"));
    }

    private static LimiterProperties read(PropertySource<?>... sources) {
        StandardEnvironment environment = new StandardEnvironment();
        Arrays.stream(sources).forEach(environment.getPropertySources()::addLast);
        return PropertiesReader.read(environment);
    }

    @ParameterizedTest
    @MethodSource("lists")
    void aListComesWholeFromTheFirstSourceHoweverItIsTyped(PropertySource<?> source) {
        LimiterProperties read = read(
                source,
                new MapPropertySource(
                        "weaker", Map.of("limiter.exempt[2]", "1.2.3.4", "limiter.limits.public-api.paths[2]", "/c")));
        assertThat(List.of(read.exempt(), read.trustedProxies())).containsOnly(List.of("10.0.0.0/8", "::1"));
        LimiterProperties.Limit limit = read.limits().get("public-api");
        assertThat(List.of(limit.paths(), limit.excludePaths(), limit.methods()))
                .containsExactly(List.of("/a/**", "/b/{id:\\d{1,3}}"), List.of("/a/x"), List.of("GET", "POST"));
    }

    @Test
    void anEmptyListOverridesAnother() {
        assertThat(read(
                                file(new YamlPropertySourceLoader(), "limiter.exempt: []"),
                                new MapPropertySource("weaker", Map.of("limiter.exempt", "1.2.3.4")))
                        .exempt())
                .isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"max-from: #quota", "condition: #free", "message: {too.many}", "key: [a, b]"})
    void aValueThatYamlReadsAsSomethingElseAsksForQuotes(String line) {
        assertThatThrownBy(() -> read(file(new YamlPropertySourceLoader(), "limiter.limits.api:\n  " + line)))
                .hasMessageContainingAll("limiter.limits.api." + line.substring(0, line.indexOf(':')), "uote");
    }

    static class Settling {
        @RateLimited(name = "tokens", actualCost = "#result", max = 9, window = "1h")
        public int ask() {
            return 1;
        }
    }

    @Test
    void pathsOnALimitWithAnActualCostStopStartup() {
        assertThat(App.with(Settling.class)
                        .set("limiter.limits.tokens.paths=/ask")
                        .mistake())
                .contains("limiter.limits.tokens", "cannot settle what a path limit has charged");
    }

    @Test
    void aMisspeltVariableStopsStartup() {
        assertThat(inMemory().source(variables("LIMITER_STRATEGYY=x")).mistake())
                .contains("Did you mean strategy?");
        assertThat(inMemory().source(variables("LIMITER_LIMITS_PERBUYER_MXA=1")).mistake())
                .contains("Did you mean max?");
    }

    @Test
    void aRefreshAppliesWholeOrNotAtAll(CapturedOutput output) {
        Map<String, Object> live = new ConcurrentHashMap<>();
        try (App app =
                App.with(Api.class).source(new MapPropertySource("live", live)).start()) {
            Runnable refresh = () -> app.context().publishEvent(new EnvironmentChangeEvent(Set.copyOf(live.keySet())));
            Api api = app.bean(Api.class);
            assertThat(Tests.passes(3, api::buy)).isOne();
            app.limiter()
                    .define(app.limiter().limit("api.search").toBuilder().max(9).build());

            live.put("limiter.limits.per-buyer.max", "3");
            refresh.run();
            assertThat(Tests.passes(5, api::buy)).isEqualTo(2);
            assertThat(app.limiter().limit("api.search").max())
                    .as("tuning from code survives")
                    .isEqualTo(9);

            live.putAll(Map.of("limiter.limits.api.search.max", "50", "limiter.limits.per-buyer.window", "1M"));
            refresh.run();
            assertThat(output).contains("rejected", "minutes or months");
            assertThat(app.limiter().limit("api.search").max()).isEqualTo(9);

            live.clear();
            refresh.run();
            assertThat(app.limiter().limit("per-buyer").max()).isOne();
        }
    }

    @Test
    void aProgrammaticLimitGoesWhenARefreshRemovesIt() {
        Map<String, Object> live = new ConcurrentHashMap<>(Map.of(
                "limiter.limits.export.max",
                "1",
                "limiter.limits.export.window",
                "1h",
                "limiter.limits.export.programmatic",
                "true"));
        try (App app = inMemory().source(new MapPropertySource("live", live)).start()) {
            String fromCode = app.define("fixed-window", 1, Duration.ofHours(1));
            assertThat(app.allowed("EXPORT", "k", 2)).isOne();

            live.clear();
            app.context().publishEvent(new EnvironmentChangeEvent(Set.of()));

            for (String name : List.of("export", "EXPORT")) {
                assertThatThrownBy(() -> app.limiter().tryAcquire(name, "k")).hasMessageContaining("no such limit");
            }
            assertThat(app.allowed(fromCode, "k", 2)).isOne();
        }
    }

    @Test
    void anInvalidChangeFromCodeChangesNothing() {
        try (App app = inMemory().start()) {
            RateLimit before = app.limiter().limit("per-buyer");
            assertThatThrownBy(() -> app.limiter()
                            .define(before.toBuilder().max(5).burst(2L).build()))
                    .isInstanceOf(InvalidLimitException.class);
            assertThat(app.limiter().limit("per-buyer")).isEqualTo(before);
            assertThatThrownBy(() -> app.limiter().tryAcquire("nope", "k"))
                    .hasMessageContainingAll("'nope'", "programmatic");
        }
    }

    @Test
    void aLooselySpelledNameFindsItsLimitUnlessTwoFit() {
        try (App app = App.with(Api.class).start()) {
            RateLimit limit = app.limiter().limit("PER_BUYER");
            assertThat(limit.name()).isEqualTo("per-buyer");
            app.limiter()
                    .define(RateLimit.builder("per.buyer")
                            .max(1)
                            .window(limit.window())
                            .build());
            assertThat(app.limiter().limit("per-buyer")).isEqualTo(limit);
            assertThatThrownBy(() -> app.limiter().limit("PER_BUYER"))
                    .hasMessageContaining("could mean 'per-buyer' or 'per.buyer'");
        }
    }

    @Test
    void theIdeKnowsEveryPropertyAndItsHints() throws IOException {
        String metadata = Files.readString(Path.of("target/classes/META-INF/spring-configuration-metadata.json"));
        assertThat(metadata)
                .contains(
                        "limiter.trusted-proxies",
                        "limiter.refusal-cache.ttl",
                        "limiter.http.headers",
                        "Longest that a call waits for Redis")
                .contains(RedisStore.ATOMIC)
                .contains(RedisStore.PLAIN);
    }
}
