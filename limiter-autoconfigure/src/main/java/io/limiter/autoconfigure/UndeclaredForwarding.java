package io.limiter.autoconfigure;

import io.limiter.web.ClientAddresses;
import io.limiter.web.OriginValve;
import java.util.function.Supplier;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.cloud.CloudPlatform;
import org.springframework.boot.web.server.WebServerFactory;
import org.springframework.core.env.Environment;
import org.springframework.util.StringUtils;

/**
 * On a cloud platform Boot has Tomcat believe the forwarding headers of any private peer, though nobody asked for that.
 * A client could then choose its own key, so the limiter looks at the request before Tomcat has changed it.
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
        return platform != null
                && platform.isUsingForwardHeaders()
                && !StringUtils.hasText(environment.getProperty("server.forward-headers-strategy"));
    }
}
