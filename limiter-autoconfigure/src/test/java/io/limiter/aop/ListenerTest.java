package io.limiter.aop;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.DecisionListener;
import io.limiter.InMemoryCounters;
import io.limiter.RateLimitExceededException;
import io.limiter.RateLimitOverrides;
import io.limiter.RateLimited;
import io.limiter.support.App;
import io.limiter.support.RedisProcess;
import io.limiter.support.Tests;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.broker.BrokerService;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.jms.annotation.EnableJms;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.jms.config.DefaultJmsListenerContainerFactory;
import org.springframework.jms.core.JmsTemplate;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

/** Listeners and scheduled methods lose nothing to a limit. The broker gives up on a message at its second failure. */
class ListenerTest {

    private static final List<String> HANDLED = new CopyOnWriteArrayList<>();
    private static final List<Throwable> ERRORS = new CopyOnWriteArrayList<>();
    private static final List<String> MESSAGES = List.of("1", "2", "3", "4", "5");
    private static final Set<Thread> CONSUMERS = ConcurrentHashMap.newKeySet();

    private static BrokerService broker;
    private static ActiveMQConnectionFactory connections;

    private final String queue = UUID.randomUUID().toString();

    @EnableJms
    static class Jms {
        @Bean
        DefaultJmsListenerContainerFactory jmsListenerContainerFactory(Environment environment) {
            DefaultJmsListenerContainerFactory factory = new DefaultJmsListenerContainerFactory();
            factory.setConnectionFactory(connections);
            factory.setSessionTransacted(environment.getProperty("transacted", boolean.class, true));
            factory.setReceiveTimeout(50L);
            factory.setErrorHandler(ERRORS::add);
            factory.setTaskExecutor(task -> {
                Thread consumer = new Thread(task);
                CONSUMERS.add(consumer);
                consumer.start();
            });
            factory.setMaxMessagesPerTask(-1);
            factory.setCacheLevelName("CACHE_CONSUMER");
            return factory;
        }
    }

    static class Orders {
        @JmsListener(destination = "${queue}")
        @RateLimited(name = "orders", max = 2, window = "300ms", cost = "#text == 'huge' ? 9 : 1")
        public void on(String text) {
            HANDLED.add(text);
        }
    }

    static class LaterOrders {
        @JmsListener(destination = "${queue}")
        @RateLimited(name = "orders", max = 2, window = "300ms")
        public CompletableFuture<Void> on(String text) {
            HANDLED.add(Thread.currentThread().getName().startsWith("limiter") ? "off the container's thread" : text);
            return null;
        }

        @JmsListener(destination = "${queue}")
        @RateLimited(name = "orders")
        public Mono<Void> onReactive(String text) {
            return Mono.fromRunnable(() -> HANDLED.add(text));
        }
    }

    static class Tenants {
        private static final AtomicInteger QUOTA = new AtomicInteger();

        @JmsListener(destination = "${queue}")
        @RateLimited(name = "tenants", key = "#text", max = 2, window = "1h", maxFrom = "@quota.get()")
        public void on(String text) {
            HANDLED.add(text);
        }

        @Bean
        static AtomicInteger quota() {
            return QUOTA;
        }
    }

    static class Parked {
        @JmsListener(destination = "${queue}")
        @RateLimited(max = 2, window = "1h", fallback = "park")
        public void on(String text) {
            HANDLED.add(text);
        }

        void park(String text) {
            HANDLED.add("parked " + text);
        }
    }

    @BeforeAll
    static void startBroker() throws Exception {
        broker = new BrokerService();
        broker.setBrokerName("listeners");
        broker.setPersistent(false);
        broker.setUseJmx(false);
        broker.setUseShutdownHook(false);
        broker.start();
        connections = new ActiveMQConnectionFactory("vm://listeners?create=false");
        connections.getRedeliveryPolicy().setMaximumRedeliveries(1);
        connections.getRedeliveryPolicy().setInitialRedeliveryDelay(0);
        connections.getRedeliveryPolicy().setRedeliveryDelay(0);
        connections.getPrefetchPolicy().setQueuePrefetch(1);
    }

    @AfterAll
    static void stopBroker() throws Exception {
        broker.stop();
    }

    @BeforeEach
    void reset() {
        HANDLED.clear();
        ERRORS.clear();
        CONSUMERS.clear();
    }

    @Test
    void allFiveMessagesPassALimitOfTwoInTime() {
        send(MESSAGES);
        try (App app = listening(Orders.class)
                .set("limiter.limits.orders.window=1h", "limiter.store=memory")
                .start()) {
            for (int handled : List.of(2, 4)) {
                awaitWaitingAfter(handled);
                app.bean(InMemoryCounters.class).advance(Duration.ofHours(1));
            }
            Tests.until(() -> HANDLED.size() == 5);
        }
        assertThat(HANDLED).isEqualTo(MESSAGES);
        assertThat(ERRORS).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"limiter.max-waiters=1000", "limiter.max-waiters=0", "limiter.limits.orders.penalty=1h"})
    void noMessageIsLost(String setting) {
        send(MESSAGES);
        try (var _ = listening(Orders.class).set(setting).start()) {
            Tests.until(() -> HANDLED.size() == 5);
        }
        assertThat(HANDLED).isEqualTo(MESSAGES);
        assertThat(ERRORS).isEmpty();
    }

    @Test
    void aMaxOfZeroPausesTheListenerUntilItIsRaised() {
        send(MESSAGES);
        try (App app =
                listening(Orders.class).set("limiter.limits.orders.max=0").start()) {
            Tests.until(() -> CONSUMERS.stream().anyMatch(ListenerTest::isHeld));
            assertThat(HANDLED).isEmpty();
            app.limiter()
                    .define(app.limiter().limit("orders").toBuilder().max(9).build());
            Tests.until(() -> HANDLED.size() == 5);
        }
        assertThat(ERRORS).isEmpty();
    }

    @Test
    void aQuotaOfZeroHoldsTheMessageUntilItIsRaised() {
        Tenants.QUOTA.set(0);
        send(MESSAGES);
        try (var _ = listening(Tenants.class).start()) {
            Tests.until(() -> CONSUMERS.stream().anyMatch(consumer -> isIn(consumer, "pause")));
            Tenants.QUOTA.set(1);
            Tests.until(() -> HANDLED.size() == 5);
        }
        assertThat(ERRORS).isEmpty();
    }

    @Test
    void aBanHoldsTheMessageUntilItIsLiftedOrEnds() {
        Tenants.QUOTA.set(1);
        try (App app = listening(Tenants.class).start()) {
            RateLimitOverrides overrides = app.bean(RateLimitOverrides.class);
            overrides.set("tenants", "3", 0, Duration.ofDays(7));
            send(MESSAGES);
            Tests.until(() -> HANDLED.size() == 2 && CONSUMERS.stream().anyMatch(ListenerTest::isHeld));
            overrides.set("tenants", "4", 0, Duration.ofSeconds(2));
            assertThat(HANDLED).hasSize(2);
            overrides.remove("tenants", "3");
            Tests.until(() -> HANDLED.size() == 5);
        }
        assertThat(HANDLED).isEqualTo(MESSAGES);
        assertThat(ERRORS).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(classes = {Orders.class, Parked.class})
    void aDeniedOutageHoldsTheMessageUntilRedisIsBack(Class<?> listener) {
        send(List.of("1"));
        try (RedisProcess redis = new RedisProcess();
                var _ = listening(listener)
                        .redis(redis.port())
                        .set("limiter.on-outage=deny")
                        .start()) {
            awaitWaitingAfter(0);
            redis.start();
            Tests.until(() -> HANDLED.contains("1"));
        }
        assertThat(ERRORS).isEmpty();
    }

    @Test
    void aListenerThatReturnsAFutureHoldsItsContainersThreadToo() {
        try (App app = listening(LaterOrders.class).start()) {
            assertThat(MESSAGES.stream().map(app.bean(LaterOrders.class)::on)).allMatch(CompletableFuture::isDone);
        }
        assertThat(HANDLED).isEqualTo(MESSAGES);
    }

    @Test
    void aMessageThatCanNeverPassDoesNotBlockTheQueue() {
        send(List.of("huge", "1"));
        try (var _ = listening(Orders.class).start()) {
            Tests.until(() -> HANDLED.contains("1"));
        }
        assertThat(ERRORS).isNotEmpty().allMatch(error -> error.getCause() instanceof RateLimitExceededException);
    }

    @Test
    void aFallbackOrAMaxWaitEndsTheWait() {
        send(List.of("1", "2", "3"));
        try (var _ = listening(Parked.class).start()) {
            Tests.until(() -> HANDLED.size() == 3);
        }
        assertThat(HANDLED).containsExactly("1", "2", "parked 3");
        send(List.of("1", "2", "3"));
        try (var _ = listening(Orders.class)
                .set("limiter.limits.orders.window=1h", "limiter.limits.orders.max-wait=0s")
                .start()) {
            Tests.until(() -> !ERRORS.isEmpty());
        }
        assertThat(ERRORS.get(0)).hasCauseInstanceOf(RateLimitExceededException.class);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void shutdownLosesNoMessage(boolean transacted) {
        send(MESSAGES);
        try (var _ = listening(Orders.class)
                .set("transacted=" + transacted, "limiter.limits.orders.window=1h")
                .start()) {
            awaitWaitingAfter(2);
        }
        // A session that has acknowledged its message cannot hand it back.
        assertThat(HANDLED).hasSize(transacted ? 2 : 3);
        try (var _ = listening(Orders.class).start()) {
            Tests.until(() -> HANDLED.size() == 5);
        }
        assertThat(HANDLED).isEqualTo(MESSAGES);
    }

    /** Kafka's container commits a record as soon as its result has completed, also if it has failed. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void shutdownLeavesTheResultsOfWaitingAsynchronousListenersOpen(boolean reactive) throws InterruptedException {
        List<CompletableFuture<Void>> results = new CopyOnWriteArrayList<>();
        Thread consumer;
        try (App app = listening(LaterOrders.class)
                .set("limiter.limits.orders.window=1h")
                .start()) {
            LaterOrders orders = app.bean(LaterOrders.class);
            consumer = Thread.ofPlatform()
                    .start(() -> Stream.of("1", "2", "3")
                            .map(text -> reactive ? orders.onReactive(text).toFuture() : orders.on(text))
                            .forEach(results::add));
            Tests.until(() -> results.size() == 2 && isHeld(consumer));
        }
        consumer.join();
        assertThat(results).map(CompletableFuture::isDone).containsExactly(true, true, false);
        assertThat(HANDLED).containsExactly("1", "2");
    }

    @EnableScheduling
    static class Jobs {
        @Bean
        ThreadPoolTaskScheduler taskScheduler() {
            ThreadPoolTaskScheduler scheduler = new ThreadPoolTaskScheduler();
            scheduler.setErrorHandler(ERRORS::add);
            return scheduler;
        }

        @Bean
        DecisionListener refusals() {
            return decision -> HANDLED.add(decision.limit().name() + (decision.allowed() ? "" : " refused"));
        }
    }

    @RestController
    static class Reports {
        private static final AtomicInteger RUNS = new AtomicInteger();

        @GetMapping("/run")
        @Scheduled(fixedDelay = 10)
        @RateLimited(name = "plain", max = 2, window = "1h")
        public void plain() {
            RUNS.incrementAndGet();
        }

        @Scheduled(fixedDelay = 10)
        @RateLimited(name = "number", max = 2, window = "1h")
        public int number() {
            return RUNS.incrementAndGet();
        }

        @Scheduled(fixedDelay = 10)
        @RateLimited(name = "reactive", max = 2, window = "1h")
        public Mono<Integer> reactive() {
            return Mono.fromSupplier(RUNS::incrementAndGet);
        }
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void aRefusedScheduledRunIsSkippedQuietlyButARequestForItIsRefused(CapturedOutput output) {
        try (App app = App.with(Jobs.class, Reports.class)
                .full(WebApplicationType.SERVLET)
                .start()) {
            Tests.until(() -> Stream.of("plain", "number", "reactive")
                    .allMatch(job -> Collections.frequency(HANDLED, job + " refused") >= 2));
            assertThat(app.get("/run").statusCode()).isEqualTo(429);
            assertThat(ERRORS).isEmpty();
        }
        assertThat(Reports.RUNS).hasValue(6);
        assertThat(output).doesNotContain("RateLimitExceededException");
    }

    private App.Builder listening(Class<?> listener) {
        return App.with(Jms.class, listener).set("queue=" + queue);
    }

    private void send(List<String> messages) {
        messages.forEach(text -> new JmsTemplate(connections).convertAndSend(queue, text));
    }

    private static void awaitWaitingAfter(int handled) {
        Tests.until(() -> HANDLED.size() >= handled && CONSUMERS.stream().anyMatch(ListenerTest::isHeld));
        assertThat(HANDLED).hasSize(handled);
    }

    private static boolean isHeld(Thread consumer) {
        return isIn(consumer, "acquire") || isIn(consumer, "acquireOrLeaveOpen");
    }

    private static boolean isIn(Thread consumer, String method) {
        return Arrays.stream(consumer.getStackTrace())
                .anyMatch(frame -> frame.getClassName().equals(ListenerWait.class.getName())
                        && frame.getMethodName().equals(method));
    }
}
