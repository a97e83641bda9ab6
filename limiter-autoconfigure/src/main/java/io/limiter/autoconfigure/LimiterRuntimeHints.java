package io.limiter.autoconfigure;

import io.limiter.aop.RateLimitAspect;
import io.limiter.engine.Permit;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.boot.context.properties.bind.BindableRuntimeHintsRegistrar;

/** What the limiter reaches by reflection or as a resource. */
class LimiterRuntimeHints implements RuntimeHintsRegistrar {

    @Override
    public void registerHints(RuntimeHints hints, @Nullable ClassLoader loader) {
        hints.resources().registerPattern("io/limiter/redis/*.lua");
        hints.resources().registerPattern("io/limiter/observe/console.html");
        hints.reflection().registerType(Permit.class, MemberCategory.INVOKE_PUBLIC_METHODS);
        hints.resources().registerResourceBundle("inet.ipaddr.IPAddressResources");
        BindableRuntimeHintsRegistrar.forTypes(LimiterProperties.class).registerHints(hints);
        hints.reflection().registerType(RateLimitAspect.class, MemberCategory.INVOKE_PUBLIC_METHODS);
        for (String factory : List.of("lettuce.LettuceConnectionFactory", "jedis.JedisConnectionFactory")) {
            hints.reflection()
                    .registerTypeIfPresent(
                            loader,
                            "org.springframework.data.redis.connection." + factory,
                            type -> type.withField("configuration").withField("standaloneConfig"));
        }
        hints.reflection()
                .registerTypeIfPresent(
                        loader, "reactor.netty.http.server.HttpServerInfos", MemberCategory.INVOKE_PUBLIC_METHODS);
        hints.reflection()
                .registerTypeIfPresent(
                        loader,
                        "org.springframework.web.reactive.result.method.annotation.RequestMappingHandlerAdapter",
                        type -> type.withField("scheduler").withField("blockingMethodPredicate"));
    }
}
