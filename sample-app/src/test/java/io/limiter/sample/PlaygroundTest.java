package io.limiter.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.test.annotation.DirtiesContext;

/** Drives the page in headless Chromium, and leaves a screenshot in target/. */
@Tag("browser")
@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT, properties = "limiter.timeout=20s")
@DirtiesContext
class PlaygroundTest {

    private final ChromeDriver browser = openBrowser();

    private static ChromeDriver openBrowser() {
        ChromeOptions options = new ChromeOptions()
                .setBinary(onPath("chromium"))
                .addArguments(
                        "--headless",
                        "--disable-gpu",
                        "--disable-quic",
                        "--no-first-run",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync",
                        "--window-size=1020,900");
        if (System.getProperty("user.name").equals("root")) {
            options.addArguments("--no-sandbox");
        }
        return new ChromeDriver(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(onPath("chromedriver"))
                        .build(),
                options);
    }

    private static File onPath(String program) {
        return Stream.of(System.getenv("PATH").split(File.pathSeparator))
                .map(directory -> new File(directory, program))
                .filter(File::canExecute)
                .findFirst()
                .orElseThrow(() -> new IllegalStateException(program + " is not on PATH"));
    }

    @AfterEach
    void closeBrowser() {
        browser.quit();
    }

    private int number(String id) {
        return Integer.parseInt(browser.findElement(By.id(id)).getText());
    }

    private void click(String id) {
        browser.findElement(By.id(id)).click();
    }

    private static void until(Callable<Boolean> condition) {
        await().atMost(Duration.ofMinutes(2)).until(condition);
    }

    @Test
    void aBurstAStreamAndTheSaleShowRealCalls(@LocalServerPort int port) throws IOException {
        browser.get("http://127.0.0.1:" + port + "/");
        click("burst");
        until(() -> number("admitted") + number("refused") == 15);
        assertThat(number("admitted")).isEqualTo(10);
        assertThat(browser.findElements(By.cssSelector("circle.refused"))).hasSize(5);

        browser.findElement(By.xpath("//option[.='token-bucket']")).click();
        assertThat(number("admitted")).isZero();
        click("burst");
        click("stream");
        until(() -> number("admitted") >= 35);
        assertThat(number("refused")).isPositive();

        click("sale");
        until(() -> number("sold") >= 40);
        Files.write(Path.of("target/playground.png"), browser.getScreenshotAs(OutputType.BYTES));
        until(() -> browser.findElement(By.id("sale")).isEnabled());
        assertThat(List.of(number("sold"), number("left"))).containsExactly(100, 0);
        assertThat(number("declined")).isPositive();
        assertThat(browser.findElements(By.cssSelector("#shelf .gone"))).hasSize(100);
        assertThat(browser.findElement(By.id("error")).isDisplayed()).isFalse();
    }
}
