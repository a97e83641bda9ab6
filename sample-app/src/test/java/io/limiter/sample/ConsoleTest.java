package io.limiter.sample;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.RateLimitOverrides;
import io.limiter.RateLimiter;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.security.web.csrf.CookieCsrfTokenRepository;
import org.springframework.security.web.csrf.CsrfFilter;
import org.springframework.security.web.csrf.CsrfToken;
import org.springframework.security.web.csrf.CsrfTokenRequestHandler;
import org.springframework.security.web.csrf.HttpSessionCsrfTokenRepository;
import org.springframework.security.web.csrf.XorCsrfTokenRequestAttributeHandler;

class ConsoleTest extends BrowserSupport {

    private static final String WRITABLE = "--management.endpoint.ratelimits.access=unrestricted";
    private static final String MARKUP = "<img src=x onerror=alert(1)>";

    private RateLimiter limiter() {
        return server.getBean(RateLimiter.class);
    }

    private void call(String limit, Object key, int calls) {
        IntStream.range(0, calls).forEach(_ -> limiter().tryAcquire(limit, key));
    }

    private static void type(String field, String text) {
        find(field).clear();
        find(field).sendKeys(text);
    }

    @Test
    void everyListedKeyIsTextAndCanBeResetRaisedAndBanned() {
        start(WRITABLE);
        List<Object> keys = List.of(MARKUP, "k".repeat(100), List.of("tv", "ann b"), "");
        IntStream.range(0, keys.size()).forEach(rank -> call("stock", keys.get(rank), 110 - rank));
        open("/actuator/ratelimits#stock");
        until(() -> texts("#offenders td:last-child").equals(List.of("10", "9", "8", "7")));
        until(() -> number("#admitted") == 400 && number("#refused") == 34);
        assertThat(texts("#offenders code")).contains(MARKUP, "(tv,ann%20b)", "No key");
        assertThat(texts("img")).isEmpty();

        for (int rank = 0; rank < keys.size(); rank++) {
            find("#offenders tr:nth-child(" + (rank + 1) + ") button").click();
            untilText("#usage", "0 of 100 left");
            find("#reset").click();
            untilText("#usage", "100 of 100 left");
            type("#max", "500");
            find("#raise").click();
            untilText("#usage", "500 of 500 left");
            find("#ban").click();
            untilText("#usage", "Banned for");
            assertThat(limiter().peek("stock", keys.get(rank)).max()).isZero();
        }
        until(() -> texts("#overrides td:nth-child(2)").equals(Collections.nCopies(4, "banned")));
        find("#remove").click();
        until(() -> texts("#overrides tr").size() == 3);

        find("#whole").click();
        type("#duration", "soon");
        find("#raise").click();
        untilText("#outcome", "'soon' is not a duration");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void itPassesCsrfProtectionWithASessionOrACookie(boolean cookie) {
        CsrfFilter csrf = new CsrfFilter(
                cookie ? CookieCsrfTokenRepository.withHttpOnlyFalse() : new HttpSessionCsrfTokenRepository());
        if (cookie) {
            csrf.setRequestHandler(new SinglePageTokens());
        }
        start(context -> context.registerBean("csrf", Filter.class, () -> csrf), WRITABLE);
        open("/actuator/ratelimits#search");
        untilText("#name", "search");
        type("#key", "ann\n");
        untilText("#usage", "10 of 10 left");
        browser.manage().deleteAllCookies();
        find("#ban").click();
        untilText("#outcome", "ann: banned for 1d.");
        assertThat(limiter().peek("search", "ann").max()).isZero();
    }

    /** As Spring Security recommends for single-page clients: a page gets a masked token, and a header needs the plain one. */
    private static final class SinglePageTokens implements CsrfTokenRequestHandler {

        @Override
        public void handle(HttpServletRequest request, HttpServletResponse response, Supplier<CsrfToken> token) {
            new XorCsrfTokenRequestAttributeHandler().handle(request, response, token);
        }
    }

    @Test
    void itIsReadOnlyByDefault() {
        start("--management.endpoint.ratelimits.access=read-only");
        open("/actuator/ratelimits#search");
        untilText("#access", "Read-only");
        untilText("#name", "search");
        type("#key", "ann\n");
        untilText("#usage", "10 of 10 left");
        assertThat(find("#change").isDisplayed()).isFalse();
    }

    /** The picture in the docs is made with -Dchart.seconds=54. */
    @Test
    void itShowsLiveTrafficAndSaysWhenRedisOrTheServerIsGone() throws IOException {
        start(WRITABLE);
        RateLimitOverrides overrides = server.getBean(RateLimitOverrides.class);
        overrides.set("search", "acme", 5000, Duration.ofDays(7));
        overrides.set("search", "203.0.113.7", 0, Duration.ofDays(1));
        open("/actuator/ratelimits#search");
        Random random = new Random(1);
        until(() -> {
            call("search", "acme", random.nextInt(6));
            call("search", "203.0.113.7", random.nextInt(3));
            call(
                    "search",
                    List.of("ann", "ann", "bob", "crawler-7", "crawler-7", "crawler-7")
                            .get(random.nextInt(6)),
                    2);
            call("stock", "tv", 1);
            return find("#chart .good").getDomAttribute("d").split("M").length > Integer.getInteger("chart.seconds", 5);
        });
        untilText("#offenders", "crawler-7");
        find("#offenders button").click();
        untilText("#usage", ".");
        screenshot("console", DESKTOP);
        screenshot("console-phone", PHONE);

        stopRedis();
        untilText("#status", "Redis is not counting");
        untilText("#faults", "is unavailable");
        find("#ban").click();
        untilText("#outcome", "cannot be checked");
        assertThat(texts("#overrides code")).containsExactly("203.0.113.7", "acme");
        screenshot("console-no-redis", DESKTOP);

        server.close();
        untilText("#status", "Not connected");
        untilText("#faults", "out of date");
        screenshot("console-no-server", PHONE);
    }
}
