package io.limiter.aop;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.Charge;
import io.limiter.RateLimited;
import io.limiter.support.App;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.boot.WebApplicationType;
import org.springframework.http.ResponseEntity;
import org.springframework.stereotype.Controller;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** A request pays a limit once, however many handlers it passes. */
class ForwardTest {

    private static App app;

    @Controller
    @RateLimited(name = "site", key = "#headers['X-Id']", max = 3, window = "1h")
    static class Site {
        @GetMapping("/old")
        public String old() {
            return "forward:/new";
        }

        @GetMapping("/new")
        @RateLimited(name = "page", key = "#headers['X-Id']", max = 9, window = "1h")
        public ResponseEntity<String> current() {
            return ResponseEntity.ok("new");
        }
    }

    @Controller
    @RateLimited(name = "bought", max = 3, window = "1h", charge = Charge.ON_SUCCESS, failureIf = "false")
    @RateLimited(name = "wrong", max = 3, window = "1h", charge = Charge.ON_FAILURE, failureIf = "false")
    static class Outcomes {
        @GetMapping("/first")
        public String first() {
            return "forward:/second";
        }

        @GetMapping("/second")
        public ResponseEntity<String> second(int status) {
            return ResponseEntity.status(status).build();
        }
    }

    @RestController
    static class Batch {
        private final Site site;

        Batch(Site site) {
            this.site = site;
        }

        @GetMapping("/batch")
        public void batch() {
            site.current();
            site.current();
        }
    }

    @BeforeAll
    static void start() {
        app = App.with(Site.class, Outcomes.class, Batch.class)
                .full(WebApplicationType.SERVLET)
                .start();
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @Test
    void aForwardIsChargedOnceAndStillMeetsTheSecondHandlersOwnLimit() {
        assertThat(app.statuses(4, "/old", "X-Id", "ann")).containsExactly(200, 200, 200, 429);
        assertThat(app.limiter().peek("page", "ann").remaining()).isEqualTo(6);
    }

    @Test
    void aHandlerThatIsCalledAsABeanPaysEachTime() {
        assertThat(app.statuses(2, "/batch", "X-Id", "bob")).containsExactly(200, 429);
    }

    @Test
    void aSuccessIsChargedOnceAndAFailureAfterTheForwardCounts() {
        app.get("/first?status=200");
        assertThat(app.limiter().peek("bought", "").remaining()).isEqualTo(2);
        app.get("/first?status=401");
        assertThat(app.limiter().peek("wrong", "").remaining()).isEqualTo(2);
    }
}
