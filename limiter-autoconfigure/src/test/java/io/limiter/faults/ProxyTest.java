package io.limiter.faults;

import static io.limiter.faults.Invariants.HOUR;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.limiter.faults.Calls.End;
import io.limiter.support.App;
import io.limiter.support.FaultProxy;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** One address with several servers behind it. */
class ProxyTest {

    private static void assertExact(App app) {
        String limit = app.define("fixed-window", 5, HOUR);
        Calls calls = new Calls();
        List<Integer> keys = new ArrayList<>(
                IntStream.range(0, 4000).map(i -> i % 200).boxed().toList());
        Collections.shuffle(keys, new Random(1));
        keys.forEach(key -> calls.add(app, limit, UUID.nameUUIDFromBytes(new byte[] {key.byteValue()}), 1));
        assertThat(calls.ends()).isEqualTo(Map.of(End.ADMITTED, 1000L, End.REFUSED, 3000L));

        String strict = app.define("fixed-window", 1, HOUR, more -> more.penalty(HOUR));
        for (int i = 0; i < 20; i++) {
            UUID key = UUID.randomUUID();
            assertThat(app.allowed(strict, key, 3)).isOne();
            app.limiter().reset(strict, key);
            assertThat(app.allowed(strict, key, 3)).isOne();
        }
        Sale.assertSellsOutExactly(app);
        assertThat(app.faults()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"lettuce, true", "lettuce, false", "jedis, false"})
    void twemproxyRoutesAScriptByItsFirstKey(String client, boolean hashTags, @TempDir Path directory)
            throws IOException {
        Optional<Path> program = Tests.program("nutcracker");
        assumeTrue(program.isPresent(), "nutcracker is not installed");
        int port = RedisProcess.freePort();
        try (RedisProcess one = RedisProcess.started();
                RedisProcess two = RedisProcess.started()) {
            Path config = Files.writeString(directory.resolve("pool.yml"), """
                    pool:
                      listen: 127.0.0.1:%d
                      redis: true
                      hash: md5
                      %s
                      servers:
                        - %s:1
                        - %s:1
                    """.formatted(
                            port, hashTags ? "hash_tag: \"{}\"" : "", one.address(), two.address()));
            Process proxy = new ProcessBuilder(
                            program.get().toString(),
                            "-c",
                            config.toString(),
                            "--stats-addr=127.0.0.1",
                            "--stats-port=" + RedisProcess.freePort(),
                            "--output=" + directory.resolve("log"))
                    .start();
            try {
                Tests.untilListening(port);
                try (App app = App.with(Sale.class)
                        .redis(port)
                        .set("limiter.timeout=20s", "spring.data.redis.client-type=" + client)
                        .start()) {
                    assertExact(app);
                    assertThat(List.of(one, two))
                            .allMatch(redis ->
                                    redis.ask(admin -> admin.keys("*:f1h:*")).size() > 20);
                }
            } finally {
                proxy.destroyForcibly().onExit().join();
            }
        }
    }

    /** A real Redis that enforces slots, behind a relay that puts the error into other words. */
    @ParameterizedTest
    @ValueSource(strings = {"CROSSSLOT Keys", "ERR 'EVAL' command keys must in same slot", "ERR no"})
    void aServerThatRefusesKeysOfSeveralSlotsInAnyWords(String words) throws IOException {
        try (RedisProcess sharded = RedisProcess.started("--cluster-enabled", "yes");
                FaultProxy proxy = new FaultProxy(sharded.port())) {
            proxy.reword("-CROSSSLOT[^\r]*", "-" + words);
            sharded.ask(
                    admin -> admin.clusterAddSlots(IntStream.range(0, 16_384).toArray()));
            Tests.until(() -> sharded.ask(admin -> admin.clusterInfo()).contains("cluster_state:ok"));
            try (App app = App.with(Sale.class)
                    .redis(proxy.port())
                    .set("limiter.timeout=20s")
                    .start()) {
                assertExact(app);
            }
        }
    }
}
