package io.limiter.sample;

import io.limiter.Charge;
import io.limiter.OnOutage;
import io.limiter.RateLimited;
import org.springframework.http.MediaType;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Flux;

/** A gateway to a language model. These limits are each tenant's; the provider's own are on {@link Model}. */
@RestController
class ChatController {

    private static final String TENANT = "@customers.of(#headers['X-Api-Key'])?.id ?: #clientIp";
    private static final String PLAN = "@customers.of(#headers['X-Api-Key'])?.plan";

    private final Model model;

    ChatController(Model model) {
        this.model = model;
    }

    @PostMapping(path = "/chat", produces = MediaType.TEXT_EVENT_STREAM_VALUE)
    @RateLimited(name = "chat-requests", key = TENANT, plan = PLAN, max = 20, window = "1m")
    @RateLimited(name = "chat-running", key = TENANT, strategy = "concurrency", max = 3)
    @RateLimited(
            name = "chat-tokens",
            key = TENANT,
            plan = PLAN,
            max = 1000,
            window = "1m",
            cost = "#prompt.length() / 4 + 20",
            actualCost = "#result.tokens",
            charge = Charge.ON_SUCCESS,
            onOutage = OnOutage.LOCAL)
    Flux<Model.Chunk> chat(@RequestParam String prompt) {
        return model.complete(prompt);
    }
}
