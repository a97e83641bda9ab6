package io.limiter.autoconfigure;

import io.limiter.InvalidLimitException;
import io.limiter.limits.LimitCatalog;
import io.limiter.web.ClientAddresses;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.event.SmartApplicationListener;
import org.springframework.core.env.Environment;

/** Applies changed limits and exemptions on a Spring Cloud refresh. The event is known by name, so Spring Cloud is no dependency. */
record LiveTuning(Environment environment, Supplier<LimitCatalog> catalog, Iterable<ClientAddresses> addresses)
        implements SmartApplicationListener {

    private static final Log LOG = LogFactory.getLog(LiveTuning.class);

    @Override
    public boolean supportsEventType(Class<? extends ApplicationEvent> type) {
        return type.getName().equals("org.springframework.cloud.context.environment.EnvironmentChangeEvent");
    }

    @Override
    public void onApplicationEvent(ApplicationEvent event) {
        try {
            LimiterProperties properties = PropertiesReader.read(environment);
            List<Runnable> exemptions = new ArrayList<>();
            addresses.forEach(one -> exemptions.add(one.prepareExempt(properties.exempt())));
            catalog.get().refresh(properties.forLimits());
            exemptions.forEach(Runnable::run);
        } catch (InvalidLimitException e) {
            LOG.error("The changed limiter.* properties are rejected, and all limits stay as they were. "
                    + e.getMessage());
        }
    }
}
