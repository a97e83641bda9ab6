package io.limiter.aop;

import io.limiter.Charge;
import io.limiter.InvalidCallException;
import io.limiter.RateLimited;
import io.limiter.engine.ActiveLimit;
import io.limiter.engine.Ask;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.expression.EvaluationContext;

/** One annotation, ready to run: it turns a call into what that call asks of the limit. */
final class LimitOperation {

    private static final Log LOG = LogFactory.getLog(LimitOperation.class);
    private static final Pattern WHOLE_NUMBER = Pattern.compile("([+-]?\\d{1,18})(\\.0+)?");

    private final Supplier<ActiveLimit> rule;
    private final EvaluationContext shared;
    private final Map<String, Integer> parameters;
    private final Set<String> requestVariables;
    private final @Nullable AttributeExpression key;
    private final @Nullable AttributeExpression cost;
    private final @Nullable AttributeExpression condition;
    private final @Nullable AttributeExpression plan;
    private final @Nullable AttributeExpression failureIf;
    private final @Nullable Fallback fallback;
    private final String message;

    LimitOperation(
            Annotated limit, Supplier<ActiveLimit> rule, EvaluationContext shared, BeanFactory beans, String message) {
        RateLimited annotation = limit.annotation();
        Expressions expressions = new Expressions(limit, beans);
        this.rule = rule;
        this.shared = shared;
        this.key = limit.hasLiteralKey()
                ? expressions.literal(annotation.key())
                : expressions.parse("key", annotation.key());
        this.cost = expressions.parse("cost", annotation.cost());
        this.condition = expressions.parse("condition", annotation.condition());
        this.plan = expressions.parse("plan", annotation.plan());
        this.failureIf = expressions.parse("failureIf", annotation.failureIf());
        this.parameters = expressions.parameters();
        this.requestVariables = expressions.requestVariables();
        this.fallback = Fallback.of(limit);
        this.message = message.isEmpty() ? "Too many requests. Try again later." : message;
    }

    Set<String> requestVariables() {
        return requestVariables;
    }

    @Nullable
    Fallback fallback() {
        return fallback;
    }

    String message() {
        return message;
    }

    /** Null if the limit does not apply to this call. */
    @Nullable
    Ask ask(@Nullable Object[] arguments, @Nullable Request request) {
        ActiveLimit current = rule.get();
        Variables variables = new Variables(shared, parameters, arguments, request, null);
        if (!current.isActive() || (condition != null && !isTrue(condition, variables))) {
            return null;
        }
        long permits = cost == null ? 1 : permits(evaluate(cost, variables));
        Object planValue = plan == null ? null : evaluate(plan, variables);
        String planName = planValue instanceof Enum<?> constant ? constant.name() : Objects.toString(planValue, null);
        return key == null
                ? current.ask("", permits, planName)
                : current.askKeyed(evaluate(key, variables), permits, planName);
    }

    /** What {@code failureIf} makes of a result. If it cannot tell, the call keeps its permits. */
    boolean isFailure(@Nullable Object[] arguments, @Nullable Request request, @Nullable Object result, Charge charge) {
        try {
            return failureIf != null
                    && isTrue(failureIf, new Variables(shared, parameters, arguments, request, result));
        } catch (InvalidCallException e) {
            LOG.error("The method has run, so its result stands and its permits stay charged", e);
            return charge == Charge.ON_FAILURE;
        }
    }

    private boolean isTrue(AttributeExpression formula, Variables variables) {
        if (evaluate(formula, variables) instanceof Boolean value) {
            return value;
        }
        throw invalid(formula + " is neither true nor false", null);
    }

    private long permits(@Nullable Object value) {
        if (value instanceof Integer || value instanceof Long) {
            return ((Number) value).longValue();
        }
        if (value instanceof Double number && number == Math.rint(number) && Double.isFinite(number)) {
            return number.longValue();
        }
        Matcher whole = WHOLE_NUMBER.matcher(String.valueOf(value).strip());
        if (!whole.matches()) {
            throw invalid(cost + " is not a whole number", null);
        }
        return Long.parseLong(whole.group(1));
    }

    private @Nullable Object evaluate(AttributeExpression formula, Variables variables) {
        try {
            return formula.value().apply(variables);
        } catch (RuntimeException e) {
            throw invalid(formula + " failed", e);
        }
    }

    private InvalidCallException invalid(String problem, @Nullable Throwable cause) {
        return new InvalidCallException(rule.get().limit().name(), problem, cause);
    }
}
