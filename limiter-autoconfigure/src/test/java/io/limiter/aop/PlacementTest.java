package io.limiter.aop;

import static org.assertj.core.api.Assertions.assertThat;

import io.limiter.RateLimited;
import io.limiter.RateLimiter;
import io.limiter.support.App;
import io.limiter.support.Tests;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.annotation.AliasFor;
import org.springframework.web.bind.annotation.GetMapping;

/** Wherever the annotation stands, it is enforced once, and limits share a counter only when they should. */
class PlacementTest {

    interface Api<T> {
        @RateLimited(key = "#user", max = 2, window = "1h")
        void declared(T user);

        @RateLimited(max = 2, window = "1h")
        void repeatedOnBoth();

        void direct();

        @RateLimited(max = 2, window = "1h")
        void implementedByAParent();
    }

    static class Parent {
        public void implementedByAParent() {}
    }

    static class Implementation extends Parent implements Api<String> {
        @Override
        public void declared(String renamed) {}

        @Override
        @RateLimited(max = 2, window = "1h")
        public void repeatedOnBoth() {}

        @Override
        @RateLimited(max = 2, window = "1h")
        @RateLimited(max = 3, window = "2h")
        public void direct() {}
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    @SuppressWarnings("unchecked")
    void onAnInterfaceOrItsImplementationWithEitherKindOfProxy(boolean cglib) {
        try (App app = App.with(Implementation.class)
                .set("spring.aop.proxy-target-class=" + cglib)
                .start()) {
            Api<String> api = app.bean(Api.class);
            assertThat(AopUtils.isCglibProxy(api)).isEqualTo(cglib);
            List<Runnable> calls = List.of(
                    () -> api.declared("a"),
                    () -> api.declared("b"),
                    api::repeatedOnBoth,
                    api::direct,
                    api::implementedByAParent);
            assertThat(calls.stream().map(call -> Tests.passes(5, call))).containsOnly(2);
        }
    }

    @Retention(RetentionPolicy.RUNTIME)
    @RateLimited(window = "1h")
    @interface Hourly {
        @AliasFor(annotation = RateLimited.class)
        long max();
    }

    abstract static class Base {
        @RateLimited(max = 2, window = "1h")
        public void inherited() {}

        @RateLimited(max = 2, window = "1h")
        public void overridden() {}
    }

    static class First extends Base {
        @Override
        public void overridden() {}

        @Hourly(max = 2)
        public void composed() {}

        @Hourly(max = 2)
        @RateLimited(max = 9, window = "1h")
        void composedBesideDirect() {}

        @RateLimited(max = 2, window = "1h")
        public void overloaded(int value) {}

        @RateLimited(max = 2, window = "1h")
        public void overloaded(String value) {}
    }

    static class Second extends Base {}

    @RateLimited(max = 2, window = "1h")
    static class Whole implements InitializingBean {
        public void one() {}

        public void two() {}

        @RateLimited(max = 1, window = "1h")
        public void stricter() {}

        @GetMapping("/handler")
        void handler() {}

        @Override
        public void afterPropertiesSet() {}

        @Override
        public String toString() {
            return "whole";
        }
    }

    interface Left {
        class Twin {
            @RateLimited(max = 2, window = "1h")
            public void call() {}
        }
    }

    interface Right {
        class Twin {
            @RateLimited(max = 2, window = "1h")
            public void call() {}
        }
    }

    @Test
    void unnamedLimitsAreEachEnforcedOnceAndKeptApart() {
        try (App app = App.with(First.class, Second.class, Whole.class, Left.Twin.class, Right.Twin.class)
                .start()) {
            First first = app.bean(First.class);
            Whole whole = app.bean(Whole.class);
            List<Runnable> calls = List.of(
                    first::inherited,
                    app.bean(Second.class)::inherited,
                    first::overridden,
                    first::composed,
                    first::composedBesideDirect,
                    () -> first.overloaded(1),
                    () -> first.overloaded(""),
                    whole::one,
                    whole::two,
                    whole::handler,
                    app.bean(Left.Twin.class)::call,
                    app.bean(Right.Twin.class)::call);
            assertThat(calls.stream().map(call -> Tests.passes(5, call))).containsOnly(2);
            assertThat(Tests.passes(5, whole::stricter)).isOne();
            assertThat(Tests.passes(5, whole::toString) + Tests.passes(5, whole::afterPropertiesSet))
                    .isEqualTo(10);
            assertThat(app.limiter().limit("first-composed-beside-direct-2").max())
                    .isEqualTo(2);
        }
    }

    @Test
    void instancesAgreeOnNamesWhateverTheOrderOfTheirBeans() {
        try (App one = App.with(Left.Twin.class, Right.Twin.class).start();
                App two = App.with(Right.Twin.class, Left.Twin.class)
                        .set("spring.application.name=" + one.name())
                        .start();
                App stranger = App.with(Left.Twin.class, Right.Twin.class).start()) {
            assertThat(Tests.passes(5, one.bean(Left.Twin.class)::call)).isEqualTo(2);
            assertThat(Tests.passes(5, two.bean(Left.Twin.class)::call)).isZero();
            assertThat(Tests.passes(5, two.bean(Right.Twin.class)::call)).isEqualTo(2);
            assertThat(Tests.passes(5, stranger.bean(Left.Twin.class)::call)).isEqualTo(2);
        }
    }

    static class Sharing {
        @RateLimited(name = "pool", max = 3, window = "1h")
        public void defines() {}

        @RateLimited(name = "pool")
        public void refers() {}

        @RateLimited(key = "sms", max = 3, window = "1h")
        public void literal() {}

        @RateLimited(key = "sms", max = 3, window = "60m")
        public void sameLiteral() {}

        @RateLimited(key = "sms", max = 3, window = "1d")
        public void otherWindow() {}

        @RateLimited(key = "pool", max = 3, window = "1h")
        public void literalLikeAName() {}
    }

    @Test
    void aNameOrALiteralKeyAndWindowIsShared() {
        try (App app = App.with(Sharing.class).start()) {
            Sharing bean = app.bean(Sharing.class);
            List<Runnable> calls = List.of(
                    bean::defines,
                    bean::refers,
                    bean::literal,
                    bean::sameLiteral,
                    bean::otherWindow,
                    bean::literalLikeAName);
            assertThat(calls.stream().map(call -> Tests.passes(2, call))).containsExactly(2, 1, 2, 1, 2, 2);
            assertThat(app.limiter().peek("pool", "").remaining()).isZero();
            assertThat(app.limiter().peek("sms-1d", "sms").remaining()).isOne();
        }
    }

    static class Late {
        @Bean
        @Lazy
        Runnable hidden() {
            return new Hidden();
        }

        @Bean
        InitializingBean eager(Second second, RateLimiter limiter) {
            return () -> {
                limiter.tryAcquire("second-inherited", "");
                second.inherited();
            };
        }
    }

    static class Hidden implements Runnable {
        @Override
        @RateLimited(max = 2, window = "1h")
        public void run() {}
    }

    @Test
    void callsDuringStartupAndBeansMadeLaterAreLimited() {
        try (App app = App.with(Late.class, Second.class).start()) {
            assertThat(Tests.passes(app.bean(Second.class)::inherited)).isFalse();
            assertThat(Tests.passes(5, app.context().getBean("hidden", Runnable.class)))
                    .isEqualTo(2);
        }
    }
}
