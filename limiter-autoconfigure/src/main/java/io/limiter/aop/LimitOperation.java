package io.limiter.aop;

import io.limiter.RateLimited;
import io.limiter.engine.DefaultAcquisition;
import io.limiter.expression.AttributeParser;
import io.limiter.expression.LimitExpressions;
import java.lang.reflect.Method;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.ParameterNameDiscoverer;
import org.springframework.expression.EvaluationContext;

/**
 * One annotation, ready to run: what it asks of its limit, and how it answers a refusal.
 *
 * @param skipsScheduledRuns whether it is a type's limit that needs a request
 */
record LimitOperation(
        LimitExpressions expressions, @Nullable Fallback fallback, String message, boolean skipsScheduledRuns) {

    private static final ParameterNameDiscoverer NAMES = new DefaultParameterNameDiscoverer();

    /** {@code name} is the limit's. {@code message} has its placeholders resolved. */
    static LimitOperation of(
            Annotated limit, String name, String message, EvaluationContext shared, BeanFactory beans) {
        RateLimited annotation = limit.annotation();
        Map<String, Integer> parameters = new LinkedHashMap<>();
        for (Method method : List.of(limit.source(), Annotated.declared(limit.type(), limit.method()))) {
            String[] names = NAMES.getParameterNames(method);
            for (int i = 0; names != null && i < names.length; i++) {
                parameters.putIfAbsent(names[i], i);
            }
        }
        int count = limit.method().getParameterCount() - (Kotlin.isSuspending(limit.method()) ? 1 : 0);
        boolean namesMissing = parameters.isEmpty() && count > 0;
        for (int i = 0; i < count; i++) {
            parameters.putIfAbsent("p" + i, i);
            parameters.putIfAbsent("a" + i, i);
        }
        LimitExpressions.Source source = new LimitExpressions.Source(
                annotation.key(),
                annotation.cost(),
                annotation.condition(),
                annotation.plan(),
                annotation.failureIf(),
                annotation.maxFrom(),
                annotation.actualCost());
        LimitExpressions expressions =
                new LimitExpressions(name, source, new AttributeParser(parameters, namesMissing, beans), shared);
        return new LimitOperation(
                expressions,
                Fallback.of(limit),
                message.isEmpty() ? DefaultAcquisition.REFUSED : message,
                limit.onType() && !expressions.requestVariables().isEmpty());
    }
}
