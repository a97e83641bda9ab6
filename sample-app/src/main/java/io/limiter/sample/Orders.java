package io.limiter.sample;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.springframework.stereotype.Component;

/** Stands in for payment and the orders table. It checks no stock, so what it records is the limiter's doing. */
@Component
class Orders {

    private final Cache<String, List<String>> buyers =
            Caffeine.newBuilder().maximumSize(1000).build();

    /** The card named {@code declined} fails. */
    boolean place(String item, String buyer, String card) {
        return !card.equals("declined") && buyersOf(item).add(buyer);
    }

    List<String> buyersOf(String item) {
        return buyers.get(item, _ -> new CopyOnWriteArrayList<>());
    }
}
