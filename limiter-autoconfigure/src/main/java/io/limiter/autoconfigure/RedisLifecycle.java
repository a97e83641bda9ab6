package io.limiter.autoconfigure;

import io.limiter.redis.RedisStore;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.event.ContextClosedEvent;

/**
 * Closes the connections when the context stops, as before a CRaC checkpoint, and opens them again when it starts.
 *
 * <p>A context that is closing stops too. The connections then stay until the backend is destroyed, since other beans
 * may still make limited calls while they are.
 */
final class RedisLifecycle implements SmartLifecycle, ApplicationListener<ContextClosedEvent> {

    private final Backend backend;
    private final ApplicationContext context;
    private volatile boolean closing;

    RedisLifecycle(Backend backend, ApplicationContext context) {
        this.backend = backend;
        this.context = context;
    }

    @Override
    public void start() {
        backend.redis().map(RedisStore::client).ifPresent(client -> {
            client.start();
            client.awaitConnection();
        });
    }

    @Override
    public void stop() {
        if (!closing) {
            backend.close();
        }
    }

    @Override
    public boolean isRunning() {
        return backend.redis().filter(redis -> redis.client().isRunning()).isPresent();
    }

    /** It starts before, and stops after, whatever may make limited calls. */
    @Override
    public int getPhase() {
        return Integer.MIN_VALUE;
    }

    @Override
    public void onApplicationEvent(ContextClosedEvent event) {
        closing = closing || event.getApplicationContext().equals(context);
    }
}
