package io.limiter.autoconfigure;

import io.limiter.web.ClientAddresses;
import io.limiter.web.OriginValve;
import java.util.function.Supplier;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.cloud.CloudPlatform;
import org.springframework.boot.web.server.WebServerFactory;
import org.springframework.core.env.Environment;

/**
 * On a cloud platform, or once a {@code remoteip} header is named, Boot has Tomcat believe the forwarding headers of any
 * private peer. Only the {@code native} strategy asks for that. Otherwise a client could choose its own key, so the limiter
 * looks at the request before Tomcat has changed it.
 */
record UndeclaredForwarding(Environment environment, Supplier<ClientAddresses> addresses) implements BeanPostProcessor {

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof WebServerFactory && isSwitchedOnByBoot()) {
            OriginValve.addTo(bean, () -> addresses.get().header());
        }
        return bean;
    }

    private boolean isSwitchedOnByBoot() {
        CloudPlatform platform = CloudPlatform.getActive(environment);
        String strategy =
                environment.getProperty("server.forward-headers-strategy", "").strip();
        return !strategy.equalsIgnoreCase("native")
                && ((strategy.isEmpty() && platform != null && platform.isUsingForwardHeaders())
                        || environment.containsProperty("server.tomcat.remoteip.protocol-header")
                        || environment.containsProperty("server.tomcat.remoteip.remote-ip-header"));
    }
}
