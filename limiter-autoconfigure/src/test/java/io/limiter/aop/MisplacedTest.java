package io.limiter.aop;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.RateLimited;
import io.limiter.aop.MistakesTest.Says;
import io.limiter.support.App;
import io.limiter.support.Tests;
import jakarta.annotation.PostConstruct;
import jakarta.jms.Message;
import jakarta.jms.MessageListener;
import java.security.Principal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.context.annotation.Bean;
import org.springframework.data.annotation.Id;
import org.springframework.data.map.repository.config.EnableMapRepositories;
import org.springframework.data.repository.Repository;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.messaging.handler.annotation.MessageMapping;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.support.RestClientAdapter;
import org.springframework.web.service.annotation.GetExchange;
import org.springframework.web.service.invoker.HttpServiceProxyFactory;
import org.springframework.web.servlet.mvc.method.annotation.ResponseEntityExceptionHandler;
import org.springframework.web.socket.TextMessage;
import org.springframework.web.socket.WebSocketMessage;
import org.springframework.web.socket.WebSocketSession;
import org.springframework.web.socket.handler.TextWebSocketHandler;

/** An annotation either works where it stands, or stops startup with the remedy. */
class MisplacedTest {

    @Says({"#principalName needs an HTTP request", "#principal.name"})
    static class Stomp {
        @MessageMapping("/chat")
        @RateLimited(key = "#principalName", max = 1, window = "1h")
        public void call(String text) {}
    }

    @Says({"#clientIp needs an HTTP request"})
    @RateLimited(key = "#clientIp", max = 1, window = "1h")
    static class StompUnderType {
        @MessageMapping("/chat")
        void call(String text) {}
    }

    @Says({"#headers needs an HTTP request"})
    static class Listener {
        @JmsListener(destination = "one")
        @JmsListener(destination = "two")
        @RateLimited(condition = "#headers['a'] != null", max = 1, window = "1h")
        public void call(String text) {}
    }

    @Says({"#clientIp needs an HTTP request"})
    static class ListenerByInterface implements MessageListener {
        @Override
        @RateLimited(key = "#clientIp", max = 1, window = "1h")
        public void onMessage(Message message) {}
    }

    @Says({"#clientIp needs an HTTP request"})
    static class Job {
        @Scheduled(fixedRate = 1000)
        @RateLimited(key = "#clientIp", max = 1, window = "1h")
        public void call() {}
    }

    @Says({"#clientIp needs an HTTP request", "from the class"})
    @RateLimited(key = "#clientIp", max = 1, window = "1h")
    static class OnlyJobs {
        @Scheduled(fixedRate = 1000)
        public void call() {}
    }

    @Says({"\"ip\" is a literal", "#clientIp"})
    static class Ip {
        @RateLimited(key = "ip", max = 1, window = "1h")
        public void call() {}
    }

    @Says({"\"REMOTE_ADDR\" is a literal", "#clientIp"})
    static class RemoteAddress {
        @RateLimited(key = "REMOTE_ADDR", max = 1, window = "1h")
        public void call() {}
    }

    @Says({"\"user\" is a literal", "#principalName", "'user'", "name = \"user\""})
    static class User {
        @RateLimited(key = "user", max = 1, window = "1h")
        public void call() {}
    }

    static class Limited {
        @GetMapping("/limited")
        @RateLimited(max = 1, window = "1h")
        public void limited() {}
    }

    @Says({".call()", "is private", "every field is null", "public"})
    @SuppressWarnings("UnusedMethod")
    static class PrivateHandler extends Limited {
        @GetMapping("/other")
        private void call() {}
    }

    @Says({".call()", "is final", "every field is null"})
    static class FinalHandler extends Limited {
        @GetMapping("/other")
        public final void call() {}
    }

    @Says({".call()", "is private"})
    @SuppressWarnings("UnusedMethod")
    static class PrivateExceptionHandler extends Limited {
        private final List<String> seen = new ArrayList<>();

        @ExceptionHandler(IllegalStateException.class)
        private int call() {
            return seen.size();
        }
    }

    @Says({"@Bean method does not limit", "paths"})
    static class BeanMethod {
        @Bean
        @RateLimited(max = 1, window = "1h")
        public Runnable call() {
            return () -> {};
        }
    }

    @Says({"not on its proxy", "another bean"})
    static class Initializer {
        @PostConstruct
        @RateLimited(max = 1, window = "1h")
        public void call() {}
    }

    @Says({"handleTextMessage(", "from inside the bean", "handleMessage"})
    static class Socket extends TextWebSocketHandler {
        @Override
        @RateLimited(max = 1, window = "1h")
        protected void handleTextMessage(WebSocketSession session, TextMessage message) {}
    }

    @Says({"handleTextMessage(", "from inside the bean"})
    static class PublicSocket extends TextWebSocketHandler {
        @Override
        @RateLimited(max = 1, window = "1h")
        public void handleTextMessage(WebSocketSession session, TextMessage message) {}
    }

    static Stream<Class<?>> mistakes() {
        return Arrays.stream(MisplacedTest.class.getDeclaredClasses())
                .filter(type -> type.isAnnotationPresent(Says.class));
    }

    @ParameterizedTest
    @MethodSource("mistakes")
    void stopsStartup(Class<?> bean) {
        assertThat(App.with(bean).set("limiter.store=memory").mistake())
                .contains(bean.getName())
                .contains(bean.getAnnotation(Says.class).value());
    }

    static class Remedied extends TextWebSocketHandler {
        @Override
        @RateLimited(max = 2, window = "1h")
        public void handleMessage(WebSocketSession session, WebSocketMessage<?> message) {}

        @MessageMapping("/chat")
        @RateLimited(key = "#principal.name", max = 2, window = "1h")
        public void chat(Principal principal) {}

        @RateLimited(name = "user", key = "'user'", max = 2, window = "1h")
        public void literal() {}
    }

    @Test
    void theRemediesWork() {
        try (App app = App.with(Remedied.class).start()) {
            Remedied bean = app.bean(Remedied.class);
            List<Runnable> calls = List.of(
                    () -> bean.handleMessage(null, new TextMessage("hi")),
                    () -> bean.chat(() -> "ann"),
                    () -> bean.chat(() -> "bob"),
                    bean::literal);
            assertThat(calls.stream().map(call -> Tests.passes(5, call))).containsOnly(2);
        }
    }

    @RestController
    @RateLimited(name = "shop", key = "#clientIp", max = 2, window = "1h")
    static class WithJob {
        @GetMapping("/shop")
        void handle() {}

        @Scheduled(fixedRate = 1000)
        public int evict() {
            return 1;
        }
    }

    @Test
    void aTypesLimitForEachClientSkipsItsScheduledRuns() {
        try (App app = App.with(WithJob.class).full(WebApplicationType.SERVLET).start()) {
            assertThat(Stream.generate(app.bean(WithJob.class)::evict).limit(5)).containsOnly(1);
            assertThat(app.statuses(3, "/shop")).containsExactly(200, 200, 429);
        }
    }

    @RateLimited(name = "shop", max = 0, window = "1h")
    static class WithHousekeeping {
        public void serve() {}

        @Scheduled(fixedRate = 1000)
        int evict() {
            return 1;
        }
    }

    @Test
    void aTypesLimitSkipsAJobThatIsNotPublic() {
        try (App app = App.with(WithHousekeeping.class).start()) {
            assertThat(app.bean(WithHousekeeping.class).evict()).isOne();
        }
    }

    static class Reloaded {
        @PostConstruct
        @Scheduled(fixedRate = 1000)
        @RateLimited(max = 2, window = "1h")
        public void onSchedule() {}

        @PostConstruct
        @GetMapping("/reload")
        @RateLimited(max = 2, window = "1h")
        public void onRequest() {}
    }

    @Test
    void anInitializerThatIsAlsoAJobOrAHandlerIsLimitedAsThat() {
        try (App app = App.with(Reloaded.class).start()) {
            app.bean(Reloaded.class).onSchedule();
            assertThat(app.limiter().peek("reloaded-on-schedule", "").remaining())
                    .isOne();
            assertThat(Tests.passes(5, app.bean(Reloaded.class)::onRequest)).isEqualTo(2);
        }
    }

    @RestController
    static class WithSpringsExceptionHandler extends ResponseEntityExceptionHandler {
        @GetMapping("/item")
        @RateLimited(max = 1, window = "1h")
        public void item(@RequestParam int id) {}
    }

    @Test
    void aFinalExceptionHandlerThatIsInheritedFromSpringMayStay() {
        try (App app = App.with(WithSpringsExceptionHandler.class)
                .full(WebApplicationType.SERVLET)
                .start()) {
            assertThat(app.get("/item").body()).contains("Required parameter 'id'");
            assertThat(app.statuses(2, "/item?id=1")).containsExactly(200, 429);
        }
    }

    record Pet(@Id String name) {}

    interface Pets extends Repository<Pet, String> {
        @RateLimited(name = "pets", max = 9, window = "1h")
        long count();
    }

    interface Provider {
        @GetExchange("/")
        @RateLimited(max = 9, window = "1h")
        String ask();
    }

    @EnableMapRepositories(
            considerNestedRepositories = true,
            includeFilters =
                    @org.springframework.context.annotation.ComponentScan.Filter(
                            type = org.springframework.context.annotation.FilterType.ASSIGNABLE_TYPE,
                            classes = Pets.class))
    static class Lazily {
        @Bean
        Provider provider() {
            return HttpServiceProxyFactory.builderFor(RestClientAdapter.create(RestClient.create()))
                    .build()
                    .createClient(Provider.class);
        }

        @Bean
        Runnable hidden() {
            return new PlacementTest.Hidden();
        }
    }

    @Test
    void lazyBeansThatAreDeclaredByAnInterfaceMayHaveProperties() {
        App.Builder recipe = App.with(Lazily.class)
                .set(
                        "spring.main.lazy-initialization=true",
                        "limiter.limits.pets.max=2",
                        "limiter.limits.provider-ask.max=0");
        try (App app = recipe.start()) {
            assertThat(app.context().getBeanFactory().getSingletonNames()).doesNotContain("provider", "hidden");
            assertThat(Tests.passes(5, app.bean(Pets.class)::count)).isEqualTo(2);
            assertThat(Tests.passes(app.bean(Provider.class)::ask)).isFalse();
        }
        try (App app = recipe.set("limiter.limits.hidden-run.max=3").start()) {
            assertThat(Tests.passes(5, app.context().getBean("hidden", Runnable.class)))
                    .isEqualTo(3);
        }
        assertThat(recipe.set("limiter.limits.pest.max=3").mistake()).contains("limiter.limits.pest");
    }
}
