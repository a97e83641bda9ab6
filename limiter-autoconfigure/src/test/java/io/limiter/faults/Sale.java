package io.limiter.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.limiter.Charge;
import io.limiter.RateLimited;
import io.limiter.support.App;
import io.limiter.support.Tests;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;

/** A flash sale of 100 items, one for each buyer. Of each buyer in five, the first purchase fails. */
class Sale {

    static final int STOCK = 100;

    /** What all instances sold, and who has had their one failure. */
    record Ledger(Queue<Integer> sold, Set<Integer> declined) {

        Ledger() {
            this(new ConcurrentLinkedQueue<>(), ConcurrentHashMap.newKeySet());
        }
    }

    @RateLimited(name = "per-buyer", key = "{#item, #buyer}", max = 1, window = "30d", charge = Charge.ON_SUCCESS)
    @RateLimited(name = "stock", key = "#item", max = STOCK, window = "30d", charge = Charge.ON_SUCCESS)
    public void buy(String item, int buyer, Ledger ledger) {
        if (buyer % 5 == 0 && ledger.declined.add(buyer)) {
            throw new IllegalStateException("declined");
        }
        ledger.sold.add(buyer);
    }

    /** 500 buyers click four times each, over the instances. */
    static void rush(String item, Ledger ledger, App... apps) {
        List<Sale> sales = Arrays.stream(apps).map(app -> app.bean(Sale.class)).toList();
        Tests.race(
                2000,
                click -> catchThrowable(() -> sales.get(click % sales.size()).buy(item, click / 4, ledger)));
        assertThat(ledger.sold).hasSizeLessThanOrEqualTo(STOCK).doesNotHaveDuplicates();
    }

    static void assertSellsOutExactly(App... apps) {
        Ledger ledger = new Ledger();
        String item = UUID.randomUUID().toString();
        Tests.until(() -> {
            rush(item, ledger, apps);
            return apps[0].limiter().peek("stock", item).remaining() == 0;
        });
        assertThat(ledger.sold).hasSize(STOCK);
        assertThat(ledger.declined).isNotEmpty();
    }
}
