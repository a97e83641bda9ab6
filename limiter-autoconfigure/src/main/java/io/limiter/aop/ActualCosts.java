package io.limiter.aop;

import io.limiter.InvalidCallException;
import io.limiter.engine.DefaultAcquisition;
import io.limiter.engine.Permit;
import io.limiter.expression.LimitExpressions;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.http.ResponseEntity;
import org.springframework.util.ClassUtils;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** What a call has proved to cost so far, for each of its limits that has an {@code actualCost}. */
final class ActualCosts {

    private static final Log LOG = LogFactory.getLog(ActualCosts.class);

    private final LimitedCall call;
    private final DefaultAcquisition acquisition;
    private final List<Cost> costs;
    private volatile boolean readsBody;

    private ActualCosts(LimitedCall call, DefaultAcquisition acquisition, List<Cost> costs) {
        this.call = call;
        this.acquisition = acquisition;
        this.costs = costs;
    }

    /** Null if none of the call's limits has an {@code actualCost}. */
    static @Nullable ActualCosts of(LimitedCall call, DefaultAcquisition acquisition) {
        List<Cost> costs = null;
        for (Permit permit : acquisition.permits()) {
            LimitExpressions expressions = call.operationOf(permit).expressions();
            if (expressions.hasActualCost()) {
                costs = costs == null ? new ArrayList<>() : costs;
                costs.add(new Cost(permit, expressions));
            }
        }
        return costs == null ? null : new ActualCosts(call, acquisition, costs);
    }

    /** The same result. If it is an entity with a reactive body, that body's elements tell the cost in its place. */
    @Nullable
    Object observeBody(@Nullable Object result) {
        if (call.context().statusOf(result) == 0 || !ReactiveBodies.PRESENT) {
            return result;
        }
        Object observed = ReactiveBodies.observe(result, this::read);
        readsBody = observed != null;
        return observed != null ? observed : result;
    }

    /** Notes a result, or one element of a stream. */
    void note(@Nullable Object result) {
        if (!readsBody) {
            read(result);
        }
    }

    /** Replaces each estimate for which there is now a cost. */
    void settle() {
        for (Cost cost : costs) {
            Long permits = cost.permits;
            try {
                if (permits != null) {
                    acquisition.settle(cost.permit, permits);
                } else if (cost.problem != null) {
                    throw cost.problem;
                }
            } catch (InvalidCallException e) {
                LOG.error("The method has run, so its result stands and its estimated cost stays charged", e);
            }
        }
    }

    // Often only a stream's last element has the property that the expression reads, and a null result has none.
    private void read(@Nullable Object value) {
        for (Cost cost : costs) {
            try {
                Long permits = cost.expressions.actualCost(call.arguments(), call.request(), value);
                if (permits != null) {
                    cost.permits = permits;
                }
            } catch (InvalidCallException e) {
                if (value != null) {
                    cost.problem = e;
                }
            }
        }
    }

    private static final class Cost {

        final Permit permit;
        final LimitExpressions expressions;
        volatile @Nullable Long permits;
        volatile @Nullable InvalidCallException problem;

        Cost(Permit permit, LimitExpressions expressions) {
            this.permit = permit;
            this.expressions = expressions;
        }
    }

    /** Apart, as the web stack and Reactor are optional. */
    private static final class ReactiveBodies {

        static final boolean PRESENT =
                ClassUtils.isPresent("reactor.core.publisher.Flux", ActualCosts.class.getClassLoader());

        /** A copy of the entity whose body shows its elements to the observer. Null if there is no such body. */
        static @Nullable Object observe(@Nullable Object result, Consumer<Object> observer) {
            if (!(result instanceof ResponseEntity<?> entity) || entity.getClass() != ResponseEntity.class) {
                return null;
            }
            Object body = null;
            if (entity.getBody() instanceof Flux<?> many) {
                body = many.doOnNext(observer);
            } else if (entity.getBody() instanceof Mono<?> one) {
                body = one.doOnNext(observer);
            }
            return body == null
                    ? null
                    : ResponseEntity.status(entity.getStatusCode())
                            .headers(entity.getHeaders())
                            .body(body);
        }
    }
}
