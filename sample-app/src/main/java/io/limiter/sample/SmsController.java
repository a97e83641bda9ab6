package io.limiter.sample;

import io.limiter.OnOutage;
import io.limiter.RateLimited;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

/** SMS codes cost money, so an outage denies them. application.yml hides the counts. */
@RestController
class SmsController {

    private static final String DIGITS = "#number.replaceAll('[^0-9]', '')";

    @PostMapping("/sms")
    @ResponseStatus(HttpStatus.ACCEPTED)
    @RateLimited(name = "sms-minute", key = DIGITS, max = 1, window = "1m", onOutage = OnOutage.DENY)
    @RateLimited(
            name = "sms-day",
            key = DIGITS,
            max = 5,
            window = "calendar-day",
            strategy = "fixed-window",
            onOutage = OnOutage.DENY)
    String send(@RequestParam String number) {
        return "A real application would send a code now.\n";
    }
}
