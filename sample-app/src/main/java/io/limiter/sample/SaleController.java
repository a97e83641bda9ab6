package io.limiter.sample;

import io.limiter.Charge;
import io.limiter.Decision;
import io.limiter.RateLimited;
import io.limiter.RateLimiter;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** A flash sale of 100 of each item, one for each buyer. A real shop would take the buyer from #principalName. */
@RestController
class SaleController {

    private final Orders orders;
    private final RateLimiter limiter;

    record Stock(long total, long left, int sold) {}

    SaleController(Orders orders, RateLimiter limiter) {
        this.orders = orders;
        this.limiter = limiter;
    }

    @PostMapping("/sales/{item}/orders")
    @RateLimited(
            name = "per-buyer",
            key = "{#item, #buyer}",
            max = 1,
            window = "30d",
            strategy = "fixed-window",
            charge = Charge.ON_SUCCESS,
            message = "One for each buyer.")
    @RateLimited(
            name = "stock",
            key = "#item",
            max = 100,
            window = "30d",
            strategy = "fixed-window",
            charge = Charge.ON_SUCCESS,
            message = "Sold out.")
    ResponseEntity<Void> buy(@PathVariable String item, @RequestParam String buyer, @RequestParam String card) {
        return ResponseEntity.status(orders.place(item, buyer, card) ? HttpStatus.CREATED : HttpStatus.PAYMENT_REQUIRED)
                .build();
    }

    @GetMapping("/sales/{item}")
    Stock stock(@PathVariable String item) {
        Decision stock = limiter.peek("stock", item);
        return new Stock(stock.max(), stock.remaining(), orders.buyersOf(item).size());
    }
}
