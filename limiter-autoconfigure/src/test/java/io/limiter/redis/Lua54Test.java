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
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.core.io.ClassPathResource;

/** Dragonfly runs scripts on Lua 5.4, which has integers and is stricter than Redis's 5.1. */
class Lua54Test {

    @TempDir
    Path directory;

    /** Runs a request's script in the Lua program, with its commands going to the real Redis. */
    private List<Count> run(Claim claim, Long refundStamp) throws Exception {
        ScriptOperation operation = new ScriptOperation(
                new KeyFormat("limiter", "lua54"),
                new Scripts(Scripts.source("clock")),
                List.of(claim),
                refundStamp == null ? Action.TAKE : Action.REFUND,
                refundStamp == null ? 0 : refundStamp);
        Request request = operation.newRequest();
        List<byte[]> arguments = request.commands(new HashSet<>()).get(0).arguments();
        Files.write(directory.resolve("script"), arguments.get(0));
        Files.write(directory.resolve("argument"), arguments.get(arguments.size() - 1));
        List<String> command = new ArrayList<>(List.of(
                "bash",
                "-c",
                "\"$@\" <>/dev/tcp/$0 >&0",
                SharedRedis.ADDRESS.getHostString() + "/" + SharedRedis.ADDRESS.getPort(),
                "lua5.4",
                new ClassPathResource("eval.lua").getFile().getPath()));
        arguments.subList(2, arguments.size() - 1).forEach(key -> command.add(Command.text(key)));
        Process lua = new ProcessBuilder(command).directory(directory.toFile()).start();
        assertThat(lua.getErrorStream()).hasContent("");
        assertThat(lua.waitFor()).isZero();
        request.answer(List.of(Files.readAllBytes(directory.resolve("reply"))), () -> {});
        return operation.join();
    }

    @Test
    void theScriptHoldsAndFreesLeases() throws Exception {
        assumeTrue(Tests.program("lua5.4").isPresent(), "lua5.4 is not installed");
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
        assumeTrue(Tests.program("lua5.4").isPresent(), "lua5.4 is not installed");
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
