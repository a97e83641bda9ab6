package io.limiter.aop;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Charge;
import io.limiter.RateLimited;
import io.limiter.support.App;
import io.limiter.support.Tests;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.stereotype.Controller;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.reactive.result.view.Rendering;
import org.springframework.web.servlet.ModelAndView;
import reactor.core.publisher.Mono;

/** Each mistake stops startup with its method, its cause and a remedy. */
@ExtendWith(OutputCaptureExtension.class)
class MistakesTest {

    @Retention(RetentionPolicy.RUNTIME)
    @interface Says {
        String[] value();
    }

    @Says({"'60' is ambiguous", "60s"})
    static class BareWindow {
        @RateLimited(max = 1, window = "60")
        public void call() {}
    }

    @Says({"minutes or months", "calendar-month"})
    static class CapitalM {
        @RateLimited(max = 1, window = "1M")
        public void call() {}
    }

    @Says({"placeholder 'no.such'", "default"})
    static class Placeholder {
        @RateLimited(max = 1, window = "${no.such}")
        public void call() {}
    }

    @Says({"window is missing", "limiter.limits."})
    static class NoWindow {
        @RateLimited(max = 1)
        public void call() {}
    }

    @Says({"max is missing"})
    static class NoMax {
        @RateLimited(name = "x", window = "1m")
        public void call() {}
    }

    @Says({"max is -1", "from 0"})
    static class NegativeMax {
        @RateLimited(max = -1, window = "1m")
        public void call() {}
    }

    @Says({"not a usable name"})
    static class BadName {
        @RateLimited(name = "a b", max = 1, window = "1m")
        public void call() {}
    }

    @Says({"no strategy 'leaky'", "token-bucket"})
    static class UnknownStrategy {
        @RateLimited(max = 1, window = "1m", strategy = "leaky")
        public void call() {}
    }

    @Says({"not a valid expression"})
    static class BrokenExpression {
        @RateLimited(key = "#{user}", max = 1, window = "1m")
        public void call(String user) {}
    }

    @Says({"unknown variable #usr", "#user"})
    static class UnknownVariable {
        @RateLimited(key = "#usr", max = 1, window = "1m")
        public void call(String user) {}
    }

    @Says({"unknown variable #result"})
    static class ResultTooEarly {
        @RateLimited(cost = "#result", max = 1, window = "1m")
        public void call() {}
    }

    @Says({"unknown variable #p1"})
    static class NoSuchPosition {
        @RateLimited(key = "#p0.![#p1]", max = 1, window = "1m")
        public void call(List<String> users) {}
    }

    @Says({"bare name user", "#user"})
    static class BareName {
        @RateLimited(key = "'a' + user", max = 1, window = "1m")
        public void call(String user) {}
    }

    @Says({"@plans", "no such bean"})
    static class UnknownBean {
        @RateLimited(plan = "@plans.of(#p0)", max = 1, window = "1m")
        public void call(String user) {}
    }

    @Says({"is a literal", "#user.id"})
    static class LostHash {
        @RateLimited(key = "user.id", max = 1, window = "1m")
        public void call(String user) {}
    }

    @Says({"is a literal", "#clientIp"})
    static class LostHashOfRequest {
        @RateLimited(key = "clientIp", max = 1, window = "1m")
        public void call() {}
    }

    @Says({"is private"})
    static class Private {
        @RateLimited(max = 1, window = "1m")
        private void call() {}
    }

    @Says({"is static"})
    static class Static {
        @RateLimited(max = 1, window = "1m")
        public static void call() {}
    }

    @Says({"is final"})
    static class Final {
        @RateLimited(max = 1, window = "1m")
        public final void call() {}
    }

    @Says({"class is final"})
    static final class FinalClass {
        @RateLimited(max = 1, window = "1m")
        public void call() {}
    }

    @Says({"is final"})
    @RateLimited(max = 1, window = "1m")
    static class FinalUnderType {
        public final void call() {}
    }

    @Says({"conflict on the max", "other()"})
    static class Conflict {
        @RateLimited(name = "x", max = 1, window = "1m")
        public void call() {}

        @RateLimited(name = "x", max = 2, window = "1m")
        public void other() {}
    }

    @Says({"no fallback 'busy'", "busy(String)"})
    static class UnknownFallback {
        @RateLimited(max = 1, window = "1m", fallback = "busy")
        public void call(String user) {}

        void busy() {}
    }

    @Says({"returns java.util.List<java.lang.Integer>"})
    static class FallbackOfOtherType {
        @RateLimited(max = 1, window = "1m", fallback = "busy")
        public List<String> call() {
            return List.of();
        }

        List<Integer> busy() {
            return List.of();
        }
    }

    @Says({"cannot give permits back", "fixed-window"})
    static class PlainRefund {
        @RateLimited(max = 1, window = "1m", strategy = "ttl-repair", charge = Charge.ON_SUCCESS)
        public void call() {}
    }

    @Says({"cannot count by calendar-day"})
    static class CalendarBucket {
        @RateLimited(max = 1, window = "calendar-day", strategy = "token-bucket")
        public void call() {}
    }

    @Says({"returns a view", "failureIf"})
    @Controller
    static class LoginPage {
        @PostMapping("/login")
        @RateLimited(max = 1, window = "1m", charge = Charge.ON_FAILURE)
        public String call() {
            return "redirect:/login?error";
        }
    }

    @Says({"returns a view", "ON_SUCCESS"})
    @Controller
    static class LaterPage {
        @PostMapping("/buy")
        @RateLimited(max = 1, window = "1m", charge = Charge.ON_SUCCESS)
        public Mono<org.springframework.web.servlet.view.RedirectView> call() {
            return Mono.empty();
        }
    }

    @Says({"returns a view", "#result.viewName"})
    @Controller
    static class ModelPage {
        @PostMapping("/login")
        @RateLimited(max = 1, window = "1m", charge = Charge.ON_FAILURE)
        public ModelAndView call() {
            return new ModelAndView("redirect:/login?error");
        }
    }

    @Says({"returns a view", "failureIf"})
    @Controller
    static class RenderedPage {
        @PostMapping("/login")
        @RateLimited(max = 1, window = "1m", charge = Charge.ON_FAILURE)
        public Mono<Rendering> call() {
            return Mono.just(Rendering.redirectTo("/login?error").build());
        }
    }

    @Says({"returns a view", "failureIf"})
    @Controller
    static class Fragments {
        @PostMapping("/login")
        @RateLimited(max = 1, window = "1m", charge = Charge.ON_FAILURE)
        public List<ModelAndView> call() {
            return List.of(new ModelAndView("login :: error"));
        }
    }

    static class Special extends CompletableFuture<String> {}

    @Says({"cannot make a Special"})
    static class FutureOfItsOwn {
        @RateLimited(max = 1, window = "1m")
        public Special call() {
            return new Special();
        }
    }

    static Stream<Class<?>> mistakes() {
        return Arrays.stream(MistakesTest.class.getDeclaredClasses())
                .filter(type -> type.isAnnotationPresent(Says.class));
    }

    @ParameterizedTest
    @MethodSource("mistakes")
    void stopsStartup(Class<?> bean, CapturedOutput output) {
        String[] says = bean.getAnnotation(Says.class).value();
        assertThat(App.with(bean).set("limiter.store=memory").mistake())
                .contains(bean.getName() + ".call(")
                .contains(says);
        assertThat(output).contains("APPLICATION FAILED TO START", "Action:").contains(says);
    }

    @Test
    void aLazyBeanIsCheckedToo() {
        assertThat(App.with(BareWindow.class)
                        .set("spring.main.lazy-initialization=true")
                        .mistake())
                .contains("ambiguous");
    }

    @Test
    void withoutParameterNamesTheFlagIsNamedAndPositionsWork(@TempDir Path directory) throws Exception {
        String template = "public class %s implements java.util.function.Consumer<String> {"
                + " @io.limiter.RateLimited(key = \"%s\", max = 1, window = \"1h\") public void accept(String userId) {} }";
        Path named = Files.writeString(directory.resolve("Named.java"), template.formatted("Named", "#userId"));
        Path placed = Files.writeString(directory.resolve("Placed.java"), template.formatted("Placed", "#p0"));
        assertThat(javax.tools.ToolProvider.getSystemJavaCompiler()
                        .run(null, null, null, "-proc:none", named.toString(), placed.toString()))
                .isZero();
        ClassLoader usual = Thread.currentThread().getContextClassLoader();
        try (URLClassLoader loader =
                new URLClassLoader(new java.net.URL[] {directory.toUri().toURL()}, usual)) {
            Thread.currentThread().setContextClassLoader(loader);
            assertThat(App.with(loader.loadClass("Named")).mistake()).contains("Named.accept(String)", "-parameters");
            try (App app = App.with(loader.loadClass("Placed")).start()) {
                @SuppressWarnings("unchecked")
                Consumer<String> bean = (Consumer<String>) app.context().getBean("Placed");
                assertThat(Tests.passes(3, () -> bean.accept("a")) + Tests.passes(3, () -> bean.accept("b")))
                        .isEqualTo(2);
            }
        } finally {
            Thread.currentThread().setContextClassLoader(usual);
        }
    }
}
