package io.limiter.sample;

import io.limiter.RateLimited;
import java.util.List;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** A public API with plans. The numbers are in application.yml. */
@RestController
class SearchController {

    private static final String CALLER = "@customers.of(#headers['X-Api-Key'])?.id ?: #clientIp";
    private static final String PLAN = "@customers.of(#headers['X-Api-Key'])?.plan";

    @GetMapping("/api/search")
    @RateLimited(name = "search", key = CALLER, plan = PLAN)
    @RateLimited(name = "search-quota", key = CALLER, plan = PLAN, cost = "#pages < 1 ? 1 : #pages")
    List<String> search(@RequestParam String q, @RequestParam(defaultValue = "1") int pages) {
        return List.of("A result for " + q);
    }
}
