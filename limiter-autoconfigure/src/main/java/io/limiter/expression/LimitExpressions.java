package io.limiter.expression;

import io.limiter.Charge;
import io.limiter.InvalidCallException;
import io.limiter.InvalidLimitException;
import io.limiter.PermitRequest;
import io.limiter.RateLimit;
import io.limiter.RateLimited;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.expression.EvaluationContext;
import org.springframework.util.ObjectUtils;

/** The expressions of one use of a limit. They turn a call into what that call asks of the limit. */
public final class LimitExpressions {

    private static final Log LOG = LogFactory.getLog(LimitExpressions.class);
    private static final Pattern LITERAL = Pattern.compile("[\\p{L}\\p{N}:._/-]+");
    private static final Pattern WHOLE_NUMBER = Pattern.compile("([+-]?\\d{1,18})(\\.0+)?");

    private final String limit;
    private final EvaluationContext shared;
    private final Map<String, Integer> parameters;
    private final Set<String> requestVariables;
    private final @Nullable AttributeExpression key;
    private final @Nullable AttributeExpression cost;
    private final @Nullable AttributeExpression condition;
    private final @Nullable AttributeExpression plan;
    private final @Nullable AttributeExpression failureIf;
    private final @Nullable AttributeExpression maxFrom;
    private final @Nullable AttributeExpression actualCost;

    /** The attributes of {@link RateLimited} of the same names, as they are written. Empty is not set. */
    public record Source(
            String key,
            String cost,
            String condition,
            String plan,
            String failureIf,
            String maxFrom,
            String actualCost) {}

    /** {@code shared} gives the beans and types that the expressions see. */
    public LimitExpressions(String limit, Source source, AttributeParser parser, EvaluationContext shared) {
        this.limit = limit;
        this.shared = shared;
        this.key = isLiteral(source.key) ? parser.literal(source.key) : parser.parse("key", source.key);
        this.cost = parser.parse("cost", source.cost);
        this.condition = parser.parse("condition", source.condition);
        this.plan = parser.parse("plan", source.plan);
        this.failureIf = parser.parse("failureIf", source.failureIf);
        this.maxFrom = parser.parse("maxFrom", source.maxFrom);
        this.actualCost = parser.parse("actualCost", source.actualCost);
        this.parameters = parser.parameters();
        this.requestVariables = parser.requestVariables();
        checkIfConstant(maxFrom);
        checkIfConstant(actualCost);
    }

    /** Whether a key is plain text rather than an expression. */
    public static boolean isLiteral(String key) {
        return LITERAL.matcher(key).matches();
    }

    /** The limit's name. */
    public String limit() {
        return limit;
    }

    /** The variables in use that need a web request. */
    public Set<String> requestVariables() {
        return requestVariables;
    }

    public boolean usesPrincipal() {
        return requestVariables.contains(Variables.PRINCIPAL_NAME);
    }

    /** Null if the limit's condition leaves this call out. */
    public @Nullable PermitRequest evaluate(@Nullable Object[] arguments, @Nullable Request request) {
        Variables variables = new Variables(shared, parameters, arguments, request, null);
        if (condition != null && !isTrue(condition, variables)) {
            return null;
        }
        long permits = cost == null ? 1 : wholeNumber(cost, valueOf(cost, variables));
        // A free call is admitted even while its key is in debt.
        permits = permits == 0 && actualCost != null ? 1 : permits;
        Object planValue = plan == null ? null : valueOf(plan, variables);
        String planName = planValue instanceof Enum<?> constant ? constant.name() : Objects.toString(planValue, null);
        Object keyValue = key == null ? "" : valueOf(key, variables);
        // The empty string would ask for the shared counter on purpose. From an expression it is a missing key.
        boolean missing = key != null && "".equals(keyValue);
        return PermitRequest.of(limit, missing ? null : keyValue)
                .withCost(permits)
                .withPlan(planName)
                .withMax(permits(maxFrom, variables));
    }

    public boolean hasActualCost() {
        return actualCost != null;
    }

    /** What {@code actualCost} makes of a result. Null if it names no cost. */
    public @Nullable Long actualCost(@Nullable Object[] arguments, @Nullable Request request, @Nullable Object result) {
        return permits(actualCost, new Variables(shared, parameters, arguments, request, result));
    }

    /** What {@code failureIf} makes of a result. If it cannot tell, the call keeps its permits. */
    public boolean isFailure(
            @Nullable Object[] arguments, @Nullable Request request, @Nullable Object result, Charge charge) {
        try {
            return failureIf != null
                    && isTrue(failureIf, new Variables(shared, parameters, arguments, request, result));
        } catch (InvalidCallException e) {
            LOG.error("The method has run, so its result stands and its permits stay charged", e);
            return charge == Charge.ON_FAILURE;
        }
    }

    private boolean isTrue(AttributeExpression expression, Variables variables) {
        if (valueOf(expression, variables) instanceof Boolean value) {
            return value;
        }
        throw invalid(expression + " is neither true nor false", null);
    }

    private void checkIfConstant(@Nullable AttributeExpression expression) {
        try {
            if (expression != null && expression.isConstant()) {
                permits(expression, new Variables(shared, parameters, new Object[0], null, null));
            }
        } catch (InvalidCallException e) {
            throw new InvalidLimitException(e.getMessage() + ".", "Write an expression for a number of permits.");
        }
    }

    /** Null if there is no such expression, or if it gives null or an empty {@code Optional}. */
    private @Nullable Long permits(@Nullable AttributeExpression expression, Variables variables) {
        Object value = expression == null ? null : ObjectUtils.unwrapOptional(valueOf(expression, variables));
        if (expression == null || value == null) {
            return null;
        }
        long permits = wholeNumber(expression, value);
        if (permits < 0 || permits > RateLimit.MOST_PERMITS) {
            throw invalid(expression + " is " + permits + "; it must be from 0 to 10^15", null);
        }
        return permits;
    }

    private long wholeNumber(AttributeExpression expression, @Nullable Object value) {
        if (value instanceof Integer || value instanceof Long) {
            return ((Number) value).longValue();
        }
        if (value instanceof Double number && number == Math.rint(number) && Double.isFinite(number)) {
            return number.longValue();
        }
        Matcher whole = WHOLE_NUMBER.matcher(String.valueOf(value).strip());
        if (!whole.matches()) {
            throw invalid(expression + " is not a whole number", null);
        }
        return Long.parseLong(whole.group(1));
    }

    private @Nullable Object valueOf(AttributeExpression expression, Variables variables) {
        try {
            return expression.value().apply(variables);
        } catch (RuntimeException e) {
            throw invalid(expression + " failed", e);
        }
    }

    private InvalidCallException invalid(String problem, @Nullable Throwable cause) {
        return new InvalidCallException(limit, problem, cause);
    }
}
