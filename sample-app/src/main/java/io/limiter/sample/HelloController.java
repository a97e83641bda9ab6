package io.limiter.sample;

import io.limiter.RateLimited;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
class HelloController {

    @GetMapping("/hello")
    @RateLimited(name = "hello", key = "#clientIp", max = 5, window = "10s")
    String hello() {
        return "Hello\n";
    }
}
