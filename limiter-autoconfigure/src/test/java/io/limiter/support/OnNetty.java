package io.limiter.support;

import java.time.Duration;
import org.springframework.boot.web.embedded.netty.NettyReactiveWebServerFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.http.client.ReactorResourceFactory;

/** Serves a WebFlux application from Reactor Netty. Boot would choose Tomcat, which is on the classpath too. */
public final class OnNetty {

    /** With the global ones, closing one application would stop the server of another. */
    @Bean
    ReactorResourceFactory ownEventLoops() {
        ReactorResourceFactory resources = new ReactorResourceFactory();
        resources.setUseGlobalResources(false);
        resources.setShutdownQuietPeriod(Duration.ZERO);
        return resources;
    }

    @Bean
    NettyReactiveWebServerFactory netty(ReactorResourceFactory resources) {
        NettyReactiveWebServerFactory netty = new NettyReactiveWebServerFactory();
        netty.setResourceFactory(resources);
        return netty;
    }
}
