package io.limiter.aop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.limiter.Charge;
import io.limiter.RateLimited;
import io.limiter.support.App;
import io.limiter.support.Tests;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntSupplier;
import org.aspectj.lang.ProceedingJoinPoint;
import org.aspectj.lang.annotation.Around;
import org.aspectj.lang.annotation.Aspect;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.concurrent.ConcurrentMapCacheManager;
import org.springframework.context.annotation.Bean;
import org.springframework.core.annotation.Order;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.core.RedisCallback;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.security.access.AccessDeniedException;
import org.springframework.security.access.prepost.PreAuthorize;
import org.springframework.security.config.annotation.method.configuration.EnableMethodSecurity;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionSystemException;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import reactor.core.publisher.Mono;

class AdviceOrderTest {

    private static final AtomicInteger TRANSACTIONS = new AtomicInteger();
    private static final AtomicBoolean COMMIT_FAILS = new AtomicBoolean();

    @EnableMethodSecurity
    @EnableTransactionManagement
    @EnableCaching
    static class Setup {
        @Bean
        PlatformTransactionManager transactions() {
            return new DataSourceTransactionManager(new DriverManagerDataSource("jdbc:h2:mem:orders") {
                @Override
                public Connection getConnection() throws SQLException {
                    TRANSACTIONS.incrementAndGet();
                    return super.getConnection();
                }
            });
        }

        @Bean
        ConcurrentMapCacheManager caches() {
            return new ConcurrentMapCacheManager();
        }

        @Bean
        StringRedisTemplate transactionalTemplate(RedisConnectionFactory factory) {
            StringRedisTemplate template = new StringRedisTemplate(factory);
            template.setEnableTransactionSupport(true);
            return template;
        }
    }

    static class Orders {
        @PreAuthorize("#allowed")
        @Transactional
        @RateLimited(name = "orders", max = 2, window = "1h", charge = Charge.ON_SUCCESS)
        public void place(boolean allowed) {
            TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                @Override
                public void beforeCommit(boolean readOnly) {
                    if (COMMIT_FAILS.getAndSet(false)) {
                        throw new TransactionSystemException("commit failed");
                    }
                }
            });
        }

        @PreAuthorize("#allowed")
        @RateLimited(name = "guarded", max = 2, window = "1h")
        public void guarded(boolean allowed) {}

        @Cacheable("prices")
        @RateLimited(max = 2, window = "1h")
        public int price(String item) {
            return item.length();
        }

        @Transactional
        public int within(IntSupplier work) {
            return work.getAsInt();
        }
    }

    @Aspect
    @Order(1)
    static class Outer {
        @Around("execution(* wrapped*(..))")
        public Object around(ProceedingJoinPoint call) throws Throwable {
            return call.proceed(new Object[] {"changed"});
        }
    }

    static class Wrapped {
        @RateLimited(max = 4, window = "1h")
        public String wrapped(String text) {
            return text;
        }

        @RateLimited(max = 4, window = "1h")
        public Mono<String> wrappedLater(String text) {
            return Mono.just(text);
        }
    }

    private final App app =
            App.with(Setup.class, Orders.class, Outer.class, Wrapped.class).start();
    private final Orders orders = app.bean(Orders.class);

    @AfterEach
    void stop() {
        app.close();
    }

    @Test
    void aCallThatSecurityRejectsCostsNothing() {
        assertThatThrownBy(() -> orders.guarded(false)).isInstanceOf(AccessDeniedException.class);
        assertThat(app.limiter().peek("guarded", "").remaining()).isEqualTo(2);
    }

    @Test
    void insideAnotherAspectACallIsChargedOnceAndKeepsThatAspectsArguments() {
        Wrapped bean = app.bean(Wrapped.class);
        assertThat(Tests.passes(9, () -> assertThat(bean.wrapped("given")).isEqualTo("changed")))
                .isEqualTo(4);
        assertThat(Tests.passes(
                        9, () -> assertThat(bean.wrappedLater("given").block()).isEqualTo("changed")))
                .isEqualTo(4);
    }

    @Test
    void aRefusedCallOpensNoTransaction() {
        int before = TRANSACTIONS.get();
        assertThat(Tests.passes(5, () -> orders.place(true))).isEqualTo(2);
        assertThat(TRANSACTIONS.get() - before).isEqualTo(2);
    }

    @Test
    void aFailedCommitIsRefunded() {
        COMMIT_FAILS.set(true);
        assertThatThrownBy(() -> orders.place(true)).isInstanceOf(TransactionSystemException.class);
        assertThat(app.limiter().peek("orders", "").remaining()).isEqualTo(2);
    }

    @Test
    void aCacheHitIsCounted() {
        assertThat(Tests.passes(5, () -> orders.price("tea"))).isEqualTo(2);
    }

    @Test
    void theApplicationsRedisTransactionsAndPipelinesDoNotTouchTheLimiter() {
        StringRedisTemplate template = app.context().getBean("transactionalTemplate", StringRedisTemplate.class);
        assertThat(orders.within(() -> {
                    assertThat(template.opsForValue().increment(app.name()))
                            .as("queued in MULTI")
                            .isNull();
                    return app.allowed("guarded", "multi", 5);
                }))
                .isEqualTo(2);
        template.executePipelined((RedisCallback<Object>) _ -> {
            assertThat(app.allowed("guarded", "pipeline", 5)).isEqualTo(2);
            return null;
        });
    }
}
