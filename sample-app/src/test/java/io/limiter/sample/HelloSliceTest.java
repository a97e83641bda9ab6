package io.limiter.sample;

import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.get;
import static org.springframework.test.web.servlet.result.MockMvcResultMatchers.status;

import io.limiter.InMemoryCounters;
import io.limiter.autoconfigure.LimiterAutoConfiguration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.RepeatedTest;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.test.autoconfigure.web.servlet.WebMvcTest;
import org.springframework.context.annotation.Import;
import org.springframework.test.web.servlet.MockMvc;

/** Limits on, and no Redis. */
@WebMvcTest(
        controllers = HelloController.class,
        properties = {"limiter.store=memory", "limiter.limits.hello.window=1h"})
@ImportAutoConfiguration(LimiterAutoConfiguration.class)
@Import(LoginConfiguration.class)
class HelloSliceTest {

    @Autowired
    MockMvc mvc;

    @BeforeEach
    void reset(@Autowired InMemoryCounters counters) {
        counters.clear();
    }

    @RepeatedTest(2)
    void theSixthCallIsRefused() throws Exception {
        for (int i = 0; i < 5; i++) {
            mvc.perform(get("/hello")).andExpect(status().isOk());
        }
        mvc.perform(get("/hello")).andExpect(status().isTooManyRequests());
    }
}
