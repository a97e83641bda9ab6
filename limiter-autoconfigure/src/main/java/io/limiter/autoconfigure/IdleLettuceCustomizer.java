package io.limiter.autoconfigure;

import io.lettuce.core.event.DefaultEventPublisherOptions;
import io.lettuce.core.resource.ClientResources;
import io.netty.util.HashedWheelTimer;
import io.netty.util.Timer;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.core.Ordered;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Keeps Boot's Lettuce client from starting threads until something connects with it. Making its beans lazy would not
 * do, since Spring creates every {@code SmartLifecycle} bean at startup.
 *
 * <p>The product is a {@code ClientResourcesBuilderCustomizer}. It is a proxy, because Boot 4 moved that interface. It
 * runs first, so the application's own customizers win.
 */
final class IdleLettuceCustomizer implements FactoryBean<Object>, DisposableBean, Ordered {

    /** Null without Boot's Redis support. */
    private static final @Nullable Class<?> TYPE = findType(IdleLettuceCustomizer.class.getClassLoader());

    /** Starts on first use. The timer that Lettuce makes for itself starts at once. */
    private final Timer timer = new HashedWheelTimer(new DefaultThreadFactory("lettuce-timer", true));

    @Override
    public @Nullable Class<?> getObjectType() {
        return TYPE;
    }

    @Override
    public @Nullable Object getObject() {
        return TYPE == null
                ? null
                : Proxy.newProxyInstance(TYPE.getClassLoader(), new Class<?>[] {TYPE, Ordered.class}, this::invoke);
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    @Override
    public void destroy() {
        timer.stop();
    }

    @SuppressWarnings("ReferenceEquality") // This is the proxy's own equals.
    private @Nullable Object invoke(Object proxy, Method method, Object[] arguments) {
        if (method.getDeclaringClass() == TYPE) {
            ((ClientResources.Builder) arguments[0])
                    .timer(timer)
                    .commandLatencyPublisherOptions(DefaultEventPublisherOptions.disabled());
            return null;
        }
        return ReflectionUtils.isEqualsMethod(method)
                ? proxy == arguments[0]
                : ReflectionUtils.invokeMethod(method, this, arguments);
    }

    private static @Nullable Class<?> findType(ClassLoader loader) {
        return Stream.of(
                        "org.springframework.boot.autoconfigure.data.redis.ClientResourcesBuilderCustomizer",
                        "org.springframework.boot.data.redis.autoconfigure.ClientResourcesBuilderCustomizer")
                .filter(name -> ClassUtils.isPresent(name, loader))
                .map(name -> ClassUtils.resolveClassName(name, loader))
                .findFirst()
                .orElse(null);
    }

    static final class Hints implements RuntimeHintsRegistrar {

        @Override
        public void registerHints(RuntimeHints hints, @Nullable ClassLoader loader) {
            if (TYPE != null) {
                hints.proxies().registerJdkProxy(TYPE, Ordered.class);
                hints.reflection().registerType(TYPE).registerType(Ordered.class, MemberCategory.INVOKE_PUBLIC_METHODS);
            }
        }
    }
}
