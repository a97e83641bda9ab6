package io.limiter.autoconfigure;

import io.limiter.InvalidLimitException;
import io.limiter.limits.LimitCatalog;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.event.SmartApplicationListener;
import org.springframework.core.env.Environment;

/** Applies changed limits on a Spring Cloud refresh. The event is known by name, so Spring Cloud is no dependency. */
record LiveTuning(Environment environment, Supplier<LimitCatalog> catalog) implements SmartApplicationListener {

    private static final Log LOG = LogFactory.getLog(LiveTuning.class);

    @Override
    public boolean supportsEventType(Class<? extends ApplicationEvent> type) {
        return type.getName().equals("org.springframework.cloud.context.environment.EnvironmentChangeEvent");
    }

    @Override
    public void onApplicationEvent(ApplicationEvent event) {
        try {
            catalog.get().refresh(PropertiesReader.read(environment).forLimits());
        } catch (InvalidLimitException e) {
            LOG.error("The changed limiter.* properties are rejected, and all limits stay as they were. "
                    + e.getMessage());
        }
    }
}
