package io.limiter.web.reactive;

import io.limiter.web.CarriedRequest;
import java.util.function.Predicate;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.reactive.result.method.annotation.RequestMappingHandlerAdapter;
import reactor.core.scheduler.Scheduler;

/**
 * Lets a request follow a blocking handler to the executor that WebFlux has for those, such as Boot's virtual threads.
 * WebFlux has setters for that executor and no getters, so it is read from the adapter's fields.
 */
public final class BlockingExecution implements BeanPostProcessor {

    private volatile Predicate<HandlerMethod> blocking = _ -> false;

    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (bean instanceof RequestMappingHandlerAdapter adapter
                && new DirectFieldAccessor(adapter).getPropertyValue("scheduler") instanceof Scheduler threads) {
            adapter.setBlockingExecutor(task -> threads.schedule(CarriedRequest.along(CarriedRequest.get(), task)));
        }
        return bean;
    }

    @Override
    @SuppressWarnings("unchecked")
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof RequestMappingHandlerAdapter) {
            DirectFieldAccessor fields = new DirectFieldAccessor(bean);
            if (fields.getPropertyValue("scheduler") != null
                    && fields.getPropertyValue("blockingMethodPredicate") instanceof Predicate<?> predicate) {
                blocking = (Predicate<HandlerMethod>) predicate;
            }
        }
        return bean;
    }

    /** Whether WebFlux calls this handler on that executor. */
    boolean appliesTo(HandlerMethod handler) {
        return blocking.test(handler);
    }
}
