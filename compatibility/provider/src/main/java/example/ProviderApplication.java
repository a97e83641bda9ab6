package example;

import feign.Feign;
import feign.RequestLine;
import feign.Retryer;
import io.limiter.RateLimited;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.concurrent.ConcurrentMapCacheManager;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;
import org.springframework.http.ResponseEntity;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.jms.core.JmsTemplate;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.stereotype.Component;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.support.RestClientAdapter;
import org.springframework.web.service.annotation.GetExchange;
import org.springframework.web.service.invoker.HttpServiceProxyFactory;

/** Calls a provider, which it also plays itself, and listens to queues. Only the JMS listener has a broker. */
@SpringBootApplication(
        excludeName = {
            "org.springframework.boot.autoconfigure.kafka.KafkaAutoConfiguration",
            "org.springframework.boot.autoconfigure.amqp.RabbitAutoConfiguration"
        })
@EnableCaching
public class ProviderApplication {

    public static void main(String[] args) {
        SpringApplication.run(ProviderApplication.class, args);
    }

    public interface Exchange {
        @GetExchange("/provider/price")
        @Cacheable("prices")
        @RateLimited(max = 2, window = "1h")
        String price(@RequestParam String item);

        @GetExchange("/provider/busy")
        @RateLimited(max = 100, window = "1h")
        String busy();
    }

    public interface FeignClient {
        @RequestLine("GET /provider/busy")
        @RateLimited(max = 100, window = "1h")
        String busy();
    }

    @Bean
    ConcurrentMapCacheManager caches() {
        return new ConcurrentMapCacheManager();
    }

    @Bean
    @Lazy
    Exchange exchange(Environment environment) {
        return HttpServiceProxyFactory.builderFor(RestClientAdapter.create(RestClient.create(url(environment))))
                .build()
                .createClient(Exchange.class);
    }

    @Bean
    @Lazy
    FeignClient feign(Environment environment) {
        return Feign.builder().retryer(Retryer.NEVER_RETRY).target(FeignClient.class, url(environment));
    }

    private static String url(Environment environment) {
        return "http://127.0.0.1:" + environment.getProperty("local.server.port");
    }

    @RestController
    static class Provider {
        private final AtomicInteger calls = new AtomicInteger();

        @GetMapping("/provider/price")
        String price(String item) {
            return item + calls.incrementAndGet();
        }

        @GetMapping("/provider/busy")
        ResponseEntity<String> busy() {
            return ResponseEntity.status(429).header("Retry-After", "600").build();
        }
    }

    @RestController
    @RateLimited(name = "tenant", max = 100, window = "1h")
    static class Gateway {
        private final Exchange exchange;
        private final FeignClient feign;

        Gateway(@Lazy Exchange exchange, @Lazy FeignClient feign) {
            this.exchange = exchange;
            this.feign = feign;
        }

        @GetMapping("/price")
        String price(String item) {
            return exchange.price(item);
        }

        @GetMapping("/busy")
        String busy(boolean byFeign) {
            return byFeign ? feign.busy() : exchange.busy();
        }
    }

    @Component
    static class Orders {
        private static final List<String> HANDLED = new CopyOnWriteArrayList<>();

        @JmsListener(destination = "orders")
        @RateLimited(max = 2, window = "500ms")
        public void handle(String order) {
            HANDLED.add(order);
        }
    }

    @Component
    @RateLimited(max = 1, window = "200ms")
    static class Events {
        @KafkaListener(topics = "events")
        public String kafka(String event) {
            return event;
        }

        @RabbitListener(queues = "events")
        public String rabbit(String event) {
            return event;
        }
    }

    @Bean
    ApplicationRunner deliver(Events events) {
        return _ -> System.out.println(
                "delivered: " + List.of(events.kafka("a"), events.kafka("b"), events.rabbit("c"), events.rabbit("d")));
    }

    @RestController
    static class Shop {
        private final JmsTemplate jms;

        Shop(JmsTemplate jms) {
            this.jms = jms;
        }

        @GetMapping("/order")
        void order(String number) {
            jms.convertAndSend("orders", number);
        }

        @GetMapping("/handled")
        String handled() {
            return Orders.HANDLED.toString();
        }
    }
}
