package io.limiter.sample;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.RateLimitOverrides;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class PlaygroundTest extends BrowserSupport {

    private void openPlayground() {
        open("/");
        untilText("#status", "counted in Redis");
        untilText("#terms", "buyers");
    }

    private static void finish(String button) {
        until(() -> "false".equals(find(button).getDomAttribute("aria-disabled")));
    }

    private static int calls(String strategy) {
        return number("#" + strategy + " .admitted b") + number("#" + strategy + " .refused b");
    }

    @Test
    void theStrategiesDifferAtAnEdgeAndTheSaleSellsItsStock() throws IOException {
        start();
        openPlayground();
        find("#burst").click();
        finish("#burst");
        until(() -> calls("sliding-log") == 30);
        assertThat(texts("#sliding-log text:not(.time)")).containsExactly("10", "20");

        find("#edge").click();
        finish("#edge");
        until(() -> calls("fixed-window") == 21 && calls("sliding-log") == 21);
        assertThat(number("#fixed-window .admitted b")).isGreaterThan(number("#sliding-log .admitted b"));
        assertThat(number("#sliding-log .admitted b")).isEqualTo(11);
        assertThat(texts("#fixed-window .edge")).hasSize(2);
        assertThat(texts("#time-bucket .edge")).isNotEmpty();
        assertThat(texts("#sliding-log .edge")).isEmpty();

        find("#sale").click();
        until(() -> number("#sold") >= 20);
        screenshot("playground", DESKTOP);
        finish("#sale");
        assertThat(browser.switchTo().activeElement().getDomAttribute("id")).isEqualTo("sale");
        assertThat(List.of(number("#sold"), number("#left"))).containsExactly(100, 0);
        assertThat(number("#repeated")).isEqualTo(100);
        assertThat(List.of(number("#declined"), number("#late"))).allMatch(clicks -> clicks > 0);
        assertThat(number("#declined") + number("#late")).isEqualTo(160);
        assertThat(find("#sale-error").isDisplayed()).isFalse();
        screenshot("playground-phone", PHONE);
        assertThat((Number)
                        browser.executeScript("return document.querySelector('text').getBoundingClientRect().height"))
                .matches(height -> height.doubleValue() >= 12);

        find("a").click();
        untilText("#status", "Redis is counting");
    }

    @Test
    void theSaleTakesItsFiguresFromTheServerAndAFailureStaysInView() throws IOException {
        start();
        server.getBean(RateLimitOverrides.class).set("stock", null, 400, Duration.ofHours(1));
        openPlayground();
        assertThat(find("#terms").getText()).startsWith("400 items. 800 buyers");
        find("#sale").click();
        until(() -> number("#sold") > 0);
        stopRedis();
        untilText("#sale-error", "The sale stopped early. Redis does not answer.");
        untilText("#status", "counts the calls in its memory");
        assertThat(number("#late")).isZero();

        find("#burst").click();
        until(() -> calls("fixed-window") == 30);
        assertThat(find("#sale-error").isDisplayed()).isTrue();
        screenshot("playground-no-redis", DESKTOP);
    }

    @Test
    void aPausedOrStoppedServerIsToldAndNotDrawnAsRefusals() throws IOException {
        start();
        openPlayground();
        find("#stream").click();
        until(() -> calls("token-bucket") > 0);
        running = new CompletableFuture<>();
        untilText("#error", "The server does not answer.");
        untilText("#status", "The server does not answer.");
        running.complete(null);
        untilText("#status", "counted in Redis");
        assertThat(find("#stream").getDomAttribute("aria-pressed")).isEqualTo("false");
        assertThat(number("#token-bucket .refused b")).isZero();
        assertThat(find("#error").isDisplayed()).isTrue();

        server.close();
        find("#sale").click();
        untilText("#sale-error", "The server does not answer.");
        untilText("#status", "The server does not answer.");
        screenshot("playground-no-server", PHONE);
    }
}
