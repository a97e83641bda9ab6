package io.limiter.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.limiter.RateLimit;
import io.limiter.redis.ScriptOperation.Action;
import io.limiter.redis.client.Command;
import io.limiter.redis.client.Request;
import io.limiter.spi.Claim;
import io.limiter.spi.Count;
import io.limiter.support.AtomicStrategies;
import io.limiter.support.SharedRedis;
import io.limiter.support.Tests;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.core.io.ClassPathResource;

/** Dragonfly runs scripts on Lua 5.4, which has integers and is stricter than Redis's 5.1. */
class Lua54Test {

    @TempDir
    Path directory;

    @BeforeEach
    void needLua() {
        assumeTrue(Tests.program("lua5.4").isPresent(), "lua5.4 is not installed");
    }

    private List<Count> run(Claim claim, Long refundStamp) throws Exception {
        return refundStamp == null ? run(claim, Action.TAKE, 0) : run(claim, Action.REFUND, refundStamp);
    }

    private List<Count> run(Claim claim, Action action, long number) throws Exception {
        ScriptOperation operation = new ScriptOperation(
                new KeyFormat("limiter", "lua54"),
                new Scripts(Scripts.source("clock")),
                List.of(claim),
                action,
                number);
        Request request = operation.newRequest();
        request.answer(List.of(eval(request.commands(new HashSet<>()).get(0))), () -> {});
        return operation.join();
    }

    private List<String> run(String script, List<String> keys, Object... arguments) throws Exception {
        return Command.text(eval(SideChannel.eval(script, keys, List.of(arguments))))
                .lines()
                .toList();
    }

    /** Runs an EVAL in the Lua program, with its commands going to the real Redis. */
    private byte[] eval(Command eval) throws Exception {
        List<byte[]> arguments = eval.arguments();
        int firstArgument = 2 + Integer.parseInt(Command.text(arguments.get(1)));
        Path files = Files.createTempDirectory(directory, "eval");
        Files.write(files.resolve("script"), arguments.get(0));
        for (int i = firstArgument; i < arguments.size(); i++) {
            Files.write(files.resolve(Integer.toString(i - firstArgument + 1)), arguments.get(i));
        }
        List<String> command = new ArrayList<>(List.of(
                "bash",
                "-c",
                "\"$@\" <>/dev/tcp/$0 >&0",
                SharedRedis.ADDRESS.getHostString() + "/" + SharedRedis.ADDRESS.getPort(),
                "lua5.4",
                new ClassPathResource("eval.lua").getFile().getPath()));
        arguments.subList(2, firstArgument).forEach(key -> command.add(Command.text(key)));
        Process lua = new ProcessBuilder(command).directory(files.toFile()).start();
        assertThat(lua.getErrorStream()).hasContent("");
        assertThat(lua.waitFor()).isZero();
        return Files.readAllBytes(files.resolve("reply"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"fixed-window", "sliding-window", "token-bucket"})
    void theScriptLendsBlocksAndTakesThemBack(String strategy) throws Exception {
        Claim block = HandSetClock.claim(strategy, 7000, Duration.ofDays(3000)).withCost(300);
        Count lent = run(block, Action.LEND, 0).get(0);
        assertThat(lent.allowed()).isTrue();
        run(block.withCost(100), lent.stamp());
        run(block, Action.TAKE_BACK, lent.retryMillis());
        assertThat(run(block, Action.READ_LEDGER, 0).get(0).remaining()).isEqualTo(6800);
    }

    @Test
    void theScriptsKeepOverridesAndRefusedKeys() throws Exception {
        String key = "limiter:lua54:" + UUID.randomUUID();
        List<String> keys = List.of(key, key + ":ends");
        String overrides = Scripts.source("clock") + Scripts.source("overrides");
        long deadline = System.currentTimeMillis() + 3_600_000;
        assertThat(run(overrides, keys, "write", deadline, 10, "all", "l ann", 5, 60_000))
                .endsWith("done");
        String mark = run(overrides, keys, "changes", "").get(2);
        assertThat(run(overrides, keys, "scan", 0)).last().asString().matches("l ann 5 \\d{13}");
        run(overrides, keys, "write", deadline, 10, "all", "l bob", 0, 60_000);
        assertThat(run(overrides, keys, "changes", mark)).last().asString().contains(" l bob 0 ");

        List<String> minute = List.of(key + ":refused", key + ":minute");
        run(Scripts.source("refused-keys"), minute, "add", 60_000, 200, 1, 7, "ann");
        assertThat(run(Scripts.source("refused-keys"), minute, "read")).containsExactly("ann", "7");
    }

    @Test
    void theScriptHoldsAndFreesLeases() throws Exception {
        RateLimit limit = RateLimit.builder("l")
                .strategy("concurrency")
                .max(7)
                .lease(Duration.ofHours(1))
                .build();
        Claim claim = new Claim(limit, UUID.randomUUID().toString(), 7, 3);

        Count first = run(claim, null).get(0);
        assertThat(run(claim, null).get(0).remaining()).isOne();
        assertThat(run(claim, null).get(0).allowed()).isFalse();
        run(claim, first.stamp());
        assertThat(run(claim, null).get(0).remaining()).isOne();
    }

    @AtomicStrategies
    void theScriptsChargeRefundAndPenalise(String strategy) throws Exception {
        RateLimit limit = RateLimit.builder("l")
                .strategy(strategy)
                .max(7)
                .window(Duration.ofDays(3000))
                .penalty(Duration.ofHours(1))
                .build();
        Claim claim = new Claim(limit, UUID.randomUUID().toString(), 7, 3);

        assertThat(run(claim, null).get(0).remaining()).isEqualTo(4);
        Count second = run(claim, null).get(0);
        assertThat(second.remaining()).isOne();
        run(claim, second.stamp());
        assertThat(run(claim, null).get(0).remaining()).isOne();
        assertThat(run(claim, null).get(0).allowed()).isFalse();
        assertThat(run(claim.withCost(1), null).get(0).allowed())
                .as("in the penalty")
                .isFalse();
    }
}
