package io.limiter.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.limiter.Charge;
import io.limiter.RateLimited;
import io.limiter.support.App;
import io.limiter.support.Tests;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.validation.BindingResult;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.ModelAttribute;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The ways in which a call can end on both web stacks, and what each is charged. */
abstract class OutcomeContract {

    App app;

    @Retention(RetentionPolicy.RUNTIME)
    @RateLimited(name = "streamed", key = "#user", max = 5, window = "1h", charge = Charge.ON_SUCCESS)
    @RateLimited(name = "broken", key = "#user", max = 5, window = "1h", charge = Charge.ON_FAILURE)
    @interface Streamed {}

    public static class Form {

        public void setAmount(int amount) {}
    }

    static Flux<String> stream(boolean fail) {
        return Flux.just("first").concatWith(Mono.delay(Duration.ofMillis(20)).map(_ -> {
            if (fail) {
                throw new IllegalStateException("cut short");
            }
            return "last";
        }));
    }

    /** Calls a handler that is {@link Streamed}, to succeed and then to fail. */
    void assertChargedByItsEnd(String path) {
        for (boolean fail : List.of(false, true)) {
            String user = path.substring(1) + fail;
            // A response that breaks off is an error to the client as well.
            Throwable cut = catchThrowable(() -> app.get(path + "?user=" + user + "&fail=" + fail));
            assertThat(cut == null || fail).isTrue();
            List<Long> expected = fail ? List.of(5L, 4L) : List.of(4L, 5L);
            Tests.until(() -> Stream.of("streamed", "broken")
                    .map(limit -> app.limiter().peek(limit, user).remaining())
                    .toList()
                    .equals(expected));
        }
    }

    @RestController
    static class Endings {

        @GetMapping("/form")
        @RateLimited(max = 1, window = "1h", charge = Charge.ON_SUCCESS)
        String form(@ModelAttribute("order") Form order, BindingResult errors) {
            return errors.hasErrors() ? "again" : "done";
        }

        @GetMapping("/empty")
        @ResponseStatus(HttpStatus.UNAUTHORIZED)
        @RateLimited(max = 1, window = "1h", charge = Charge.ON_FAILURE)
        Flux<Integer> empty() {
            return Flux.empty();
        }

        @GetMapping("/streamed")
        @Streamed
        ResponseEntity<Flux<String>> streamed(@RequestParam String user, @RequestParam boolean fail) {
            return ResponseEntity.ok().contentType(MediaType.TEXT_EVENT_STREAM).body(stream(fail));
        }

        @GetMapping("/streamed-later")
        @Streamed
        Mono<ResponseEntity<Flux<String>>> streamedLater(@RequestParam String user, @RequestParam boolean fail) {
            return Mono.just(streamed(user, fail));
        }
    }

    @Test
    void aFormWithBindingErrorsIsAFailure() {
        assertThat(Stream.of("many", "many", "3", "3")
                        .map(amount -> app.get("/form?amount=" + amount))
                        .map(r -> r.statusCode() == 200 ? r.body() : "" + r.statusCode()))
                .containsExactly("again", "again", "done", "429");
    }

    @Test
    void anEmptyStreamWithAnErrorStatusIsAFailure() {
        assertThat(app.statuses(2, "/empty")).containsExactly(401, 429);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/streamed", "/streamed-later", "/fn-stream"})
    void aStreamedBodyIsChargedByItsEnd(String path) {
        assertChargedByItsEnd(path);
    }

    @Test
    void aFunctionalHandlersErrorStatusIsAFailure() {
        assertThat(Stream.of(200, 200, 401, 200)
                        .map(status -> app.get("/fn?status=" + status).statusCode()))
                .containsExactly(200, 200, 401, 429);
    }
}
