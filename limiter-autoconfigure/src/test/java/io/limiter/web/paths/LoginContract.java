package io.limiter.web.paths;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.support.Tests;
import java.net.URLEncoder;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the login guard does on both web stacks. */
abstract class LoginContract extends LimitedApplication {

    private HttpResponse<String> login(String kind, String client, String name, String password) {
        return kind.equals("basic")
                ? app.get("/secure/page", FROM, client, "Authorization", basic(name, password))
                : app.send(
                        "POST",
                        "/login",
                        "username=" + name.replace(" ", "+") + "&password=" + password,
                        FROM,
                        client,
                        "Content-Type",
                        "application/x-www-form-urlencoded");
    }

    @ParameterizedTest
    @CsvSource({"basic, ann, 401", "basic, nobody, 401", "form, ann, 302", "form, nobody, 302"})
    void wrongPasswordsEndInA429WhetherOrNotTheAccountExists(String kind, String name, int wrong) {
        String client = newClient();
        assertThat(Stream.of(name, name.toUpperCase(Locale.ROOT), " " + name + " ")
                        .map(spelling -> login(kind, client, spelling, "guess").statusCode()))
                .containsOnly(wrong);
        int lookups = app.bean(Accounts.class).lookups.get();

        HttpResponse<String> refused = login(kind, client, name, PASSWORD);

        assertThat(refused.statusCode()).isEqualTo(429);
        assertThat(refused.headers().firstValueAsLong("Retry-After").orElseThrow())
                .isBetween(29 * 60L, 30 * 60L);
        assertThat(refused.body()).contains("Too many guesses");
        assertThat(app.bean(Accounts.class).lookups).hasValue(lookups);
        assertThat(login(kind, client, "bob", "guess").statusCode()).isEqualTo(wrong);
        assertThat(login(kind, newClient(), name, "guess").statusCode()).isEqualTo(wrong);
    }

    @ParameterizedTest
    @CsvSource({"basic, 200", "form, 302"})
    void rightPasswordsUseNothingUpEvenInParallel(String kind, int right) {
        String client = newClient();
        assertThat(Tests.race(8, _ -> login(kind, client, "cat", PASSWORD).statusCode()))
                .containsOnly(right);
        assertThat(app.limiter().peek("login", List.of("cat", client)).remaining())
                .isEqualTo(3);
    }

    @Test
    void ofManyParallelGuessesOnlyTheMaxAreChecked() {
        String client = newClient();
        assertThat(Tests.race(20, _ -> login("basic", client, "dan", "guess").statusCode()))
                .containsOnly(401, 429)
                .filteredOn(status -> status == 401)
                .hasSize(3);
    }

    @Test
    void loginLimitsStackAndMayBeNarrowedToPaths() {
        assertThat(Stream.of("/secure/admin", "/secure/admin", "/secure/page")
                        .map(path -> app.get(path, FROM, newClient(), "Authorization", basic("eve", "guess"))
                                .statusCode()))
                .containsExactly(401, 429, 401);
    }

    @Test
    void aRequestWithNoPasswordIsNoLogin() {
        assertThat(statuses(Collections.nCopies(5, "/secure/page").toArray(String[]::new)))
                .containsOnly(401);
    }

    @Test
    void anExemptClientMayGuess() {
        assertThat(Stream.generate(() ->
                                login("basic", "198.51.100.7", "fay", "guess").statusCode())
                        .limit(5))
                .containsOnly(401);
    }

    @ParameterizedTest
    @CsvSource({
        "basic, ida, 203.0.113.7, 200",
        "form, jon, 203.0.113.7, 302",
        "basic, kim, 2001:DB8::1, 200",
        "basic, lea+shop@example.com, 203.0.113.7, 200",
        "basic, maximilian.mustermann@accounts.shop.example.com, 203.0.113.107, 200"
    })
    void aBanThroughTheEndpointRefusesTheRightPasswordUntilItIsRemoved(
            String kind, String name, String client, int right) {
        String key = "(" + name + "," + client + ")";
        app.send(
                "POST",
                "/actuator/ratelimits/login",
                "{\"key\": \"" + key + "\", \"max\": 0, \"duration\": \"1d\"}",
                "Content-Type",
                "application/json");

        HttpResponse<String> banned = login(kind, client, name, PASSWORD);
        assertThat(banned.statusCode()).isEqualTo(429);
        assertThat(banned.headers().firstValueAsLong("Retry-After").orElseThrow())
                .isBetween(86_000L, 86_401L);
        assertThat(login(kind, newClient(), name, PASSWORD).statusCode()).isEqualTo(right);

        app.send(
                "DELETE",
                "/actuator/ratelimits/login/overrides?key=" + URLEncoder.encode(key, StandardCharsets.UTF_8),
                null);
        assertThat(login(kind, client, name, PASSWORD).statusCode()).isEqualTo(right);
    }
}
