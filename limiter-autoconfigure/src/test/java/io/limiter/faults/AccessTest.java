package io.limiter.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.limiter.Decision;
import io.limiter.support.AllStrategies;
import io.limiter.support.App;
import io.limiter.support.BothClients;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/** Passwords, rights and TLS, and the errors that waiting will not cure. */
@ExtendWith(OutputCaptureExtension.class)
class AccessTest {

    private static App asUser(RedisProcess redis, String client, String password, String... more) {
        return App.with()
                .redis(redis.port())
                .set(
                        "spring.data.redis.client-type=" + client,
                        "spring.data.redis.username=app",
                        "spring.data.redis.password=" + password)
                .set(more)
                .start();
    }

    @BothClients
    void thePlainStrategiesNeedNoScripts(String client) {
        try (RedisProcess redis = RedisProcess.started()) {
            redis.ask(admin -> admin.aclSetUser("app", "on", ">secret", "~limiter:*", "+@all", "-@scripting"));
            try (App app = asUser(redis, client, "secret", "spring.data.redis.database=3")) {
                for (String strategy : List.of("ttl-repair", "time-bucket")) {
                    String limit = app.define(strategy, 5, Duration.ofDays(3000));
                    assertThat(Tests.count(
                                    200,
                                    _ -> app.limiter().tryAcquire(limit, "k").allowed()))
                            .isEqualTo(5);
                    assertThat(app.limiter().peek(limit, "k").remaining()).isZero();
                }
                assertThat(app.faults()).isEmpty();
                assertThat(redis.<String>ask(admin -> admin.info("keyspace"))).contains("db3:keys=2,expires=2");
            }
        }
    }

    @AllStrategies
    void missingRightsAreAnErrorWhoseRuleCuresThem(String strategy, CapturedOutput output) {
        try (RedisProcess redis = RedisProcess.started()) {
            redis.ask(admin -> admin.aclSetUser("app", "on", ">secret"));
            try (App app = asUser(redis, "lettuce", "secret")) {
                String limit = app.define(strategy, 2, Duration.ofDays(3000));
                assertThat(app.limiter().tryAcquire(limit, "other").outcome()).isEqualTo(Decision.Outcome.OUTAGE);
                Tests.until(() -> !app.faults().isEmpty());
                Matcher rule = Pattern.compile("ERROR.*ACL SETUSER <user> (\\S+( \\+\\w+)+)")
                        .matcher(output.getAll());
                assertThat(rule.find()).isTrue();
                redis.ask(admin -> admin.aclSetUser("app", rule.group(1).split(" ")));
                Tests.until(() -> app.faults().isEmpty());

                Decision grant = app.limiter().tryAcquire(limit, "k");
                assertThat(app.allowed(limit, "k", 3)).isOne();
                if (!strategy.matches("ttl-repair|time-bucket")) {
                    app.limiter().refund(grant);
                    assertThat(app.limiter().peek(limit, "k").remaining()).isOne();
                }
                app.limiter().reset(limit, "k");
                assertThat(app.limiter().peek(limit, "k").remaining()).isEqualTo(2);
                assertThat(app.faults()).isEmpty();
            }
        }
    }

    @Test
    void aRightMissingInsideTheScriptLeavesNoKeyWithoutATtl(CapturedOutput output) {
        try (RedisProcess redis = RedisProcess.started()) {
            redis.ask(admin -> admin.aclSetUser("app", "on", ">secret", "~*", "+@all", "-pexpireat"));
            try (App app = asUser(redis, "lettuce", "secret")) {
                app.allowed(app.define("sliding-log", 2, Invariants.HOUR), "k", 1);
                Tests.until(() -> output.getAll().contains("+pexpireat"));
                assertThat(redis.<Long>ask(admin -> admin.dbSize())).isZero();
            }
        }
    }

    @BothClients
    void aWrongPasswordIsAnErrorAndNeverHealthy(String client, CapturedOutput output) {
        try (RedisProcess redis = RedisProcess.started()) {
            redis.ask(admin -> admin.aclSetUser("app", "on", ">secret", "~*", "+@all"));
            try (App app = asUser(redis, client, "guess")) {
                Invariants.assertLimitedLocally(app);
                Tests.until(() -> output.getAll().contains("spring.data.redis.password"));
                assertThat(output.getAll())
                        .containsPattern("ERROR.*spring.data.redis.password")
                        .doesNotContain("guess");
                redis.ask(admin -> admin.aclSetUser("app", ">guess"));
                Invariants.assertRecovered(app, redis);
            }
        }
    }

    @BothClients
    void disabledScriptingIsReportedAtStartupWithTheStrategyToUse(String client, CapturedOutput output) {
        try (RedisProcess redis = RedisProcess.started(
                        "--rename-command", "EVAL", "hidden-1", "--rename-command", "EVALSHA", "hidden-2");
                App app = App.with(Sale.class)
                        .redis(redis.port())
                        .set("spring.data.redis.client-type=" + client)
                        .start()) {
            Tests.until(() -> !app.faults().isEmpty());
            assertThat(output.getAll()).containsPattern("ERROR.*limiter.strategy to ttl-repair");
            assertThat(app.limiter()
                            .tryAcquire(app.define("ttl-repair", 1, Invariants.HOUR), "k")
                            .outcome())
                    .isEqualTo(Decision.Outcome.ALLOWED);
            assertThat(app.faults()).isNotEmpty();
        }
    }

    @BothClients
    void tlsFollowsTheApplicationsBundle(String client, @TempDir Path directory, CapturedOutput output)
            throws Exception {
        assumeTrue(RedisProcess.hasTls(), "this redis-server is built without TLS");
        String key = directory.resolve("key.pem").toString();
        String certificate = directory.resolve("cert.pem").toString();
        assertThat(new ProcessBuilder(
                                "openssl",
                                "req",
                                "-x509",
                                "-newkey",
                                "rsa:2048",
                                "-nodes",
                                "-keyout",
                                key,
                                "-out",
                                certificate,
                                "-subj",
                                "/CN=localhost",
                                "-addext",
                                "subjectAltName=IP:127.0.0.1")
                        .start()
                        .waitFor())
                .isZero();
        int port = RedisProcess.freePort();
        try (RedisProcess redis = RedisProcess.started(
                        "--tls-port",
                        "" + port,
                        "--tls-cert-file",
                        certificate,
                        "--tls-key-file",
                        key,
                        "--tls-auth-clients",
                        "no");
                App untrusting = App.with()
                        .redis(port)
                        .set("spring.data.redis.client-type=" + client, "spring.data.redis.ssl.enabled=true")
                        .start()) {
            Tests.until(() -> output.getAll().contains("Check spring.data.redis.ssl"));
            Tests.until(() -> !untrusting.faults().isEmpty());
            try (App app = untrusting.twin(
                    "spring.data.redis.ssl.bundle=redis",
                    "spring.ssl.bundle.pem.redis.truststore.certificate=file:" + certificate)) {
                Invariants.assertRecovered(app, redis);
            }
        }
    }
}
