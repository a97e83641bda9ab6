package io.limiter.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import jakarta.servlet.Filter;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.openqa.selenium.By;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;

/** Drives the sample in headless Chromium. Each test has a server and a Redis of its own, which it may stop. */
@Tag("browser")
abstract class BrowserSupport {

    static final int DESKTOP = 1100;
    static final int PHONE = 390;

    static ChromeDriver browser;

    ConfigurableApplicationContext server;

    /** Requests wait for it, as they would for a server that is paused. */
    volatile CompletableFuture<Void> running = CompletableFuture.completedFuture(null);

    @BeforeAll
    static void openBrowser() {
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
                        "--hide-scrollbars");
        if (System.getProperty("user.name").equals("root")) {
            options.addArguments("--no-sandbox");
        }
        browser = new ChromeDriver(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(onPath("chromedriver"))
                        .build(),
                options);
    }

    @AfterAll
    static void closeBrowser() {
        browser.quit();
    }

    @AfterEach
    void stopServer() {
        running.complete(null);
        browser.get("about:blank");
        server.close();
    }

    void start(String... arguments) {
        start(_ -> {}, arguments);
    }

    void start(Consumer<GenericApplicationContext> beans, String... arguments) {
        Filter pause = (request, response, chain) -> {
            running.join();
            chain.doFilter(request, response);
        };
        server = new SpringApplicationBuilder(SampleApplication.class)
                .properties(
                        "server.port=0", "server.address=127.0.0.1", "server.shutdown=immediate", "limiter.timeout=2s")
                .initializers((GenericApplicationContext context) -> {
                    context.registerBean("pause", Filter.class, () -> pause);
                    beans.accept(context);
                })
                .run(arguments);
    }

    void open(String path) {
        resize(DESKTOP, 900);
        browser.get("http://127.0.0.1:" + server.getEnvironment().getProperty("local.server.port") + path);
    }

    void stopRedis() throws IOException {
        server.getBean(LocalRedis.class).close();
    }

    static WebElement find(String selector) {
        return browser.findElement(By.cssSelector(selector));
    }

    static List<String> texts(String selector) {
        Object texts = browser.executeScript(
                "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)", selector);
        return ((List<?>) texts).stream().map(String::valueOf).toList();
    }

    static int number(String selector) {
        return Integer.parseInt(find(selector).getText());
    }

    static void until(Callable<Boolean> condition) {
        await().atMost(Duration.ofMinutes(1)).ignoreExceptions().until(condition);
    }

    static void untilText(String selector, String part) {
        await().atMost(Duration.ofMinutes(1))
                .ignoreExceptions()
                .untilAsserted(() -> assertThat(find(selector).getText()).contains(part));
    }

    /** Leaves a picture of the whole page in target/, and checks that the page fits the width. */
    static void screenshot(String name, int width) throws IOException {
        resize(width, 600);
        assertThat(browser.executeScript("return document.documentElement.scrollWidth"))
                .isEqualTo((long) width);
        resize(width, browser.executeScript("return document.documentElement.scrollHeight"));
        browser.executeAsyncScript("setTimeout(arguments[0], 200)");
        Files.write(Path.of("target", name + ".png"), browser.getScreenshotAs(OutputType.BYTES));
    }

    private static void resize(int width, Object height) {
        browser.executeCdpCommand(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", false));
    }

    private static File onPath(String program) {
        return Stream.of(System.getenv("PATH").split(File.pathSeparator))
                .map(directory -> new File(directory, program))
                .filter(File::canExecute)
                .findFirst()
                .orElseThrow(() -> new IllegalStateException(program + " is not on PATH"));
    }
}
