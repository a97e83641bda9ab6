package io.limiter.web;

import static java.util.Objects.requireNonNull;

import io.limiter.InvalidLimitException;
import io.limiter.PermitRequest;
import io.limiter.engine.DefaultAcquisition;
import io.limiter.expression.AttributeParser;
import io.limiter.expression.LimitExpressions;
import io.limiter.expression.Request;
import io.limiter.limits.ConfiguredLimit;
import io.limiter.web.PathLimits.Stage;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.expression.EvaluationContext;

/** One limit that its properties apply to requests: where it runs, and what a request asks of it. */
final class PathLimit {

    private static final String USERNAME = "username";

    private final PathSelector selector;
    private final Map<String, Integer> variables = new LinkedHashMap<>();
    private final LimitExpressions expressions;
    private final boolean readsQuery;
    private final Stage stage;
    private final String message;
    private final String attribute;

    PathLimit(String name, ConfiguredLimit settings, BeanFactory beans, EvaluationContext shared) {
        String prefix = "limiter.limits." + name;
        this.selector = PathSelector.of(settings, prefix);
        Stream.of(List.of("path", "method", "params"), selector.variables())
                .flatMap(List::stream)
                .forEach(variable -> variables.putIfAbsent(variable, variables.size()));
        if (settings.logins()) {
            variables.putIfAbsent(USERNAME, variables.size());
        }
        LimitExpressions.Source source = new LimitExpressions.Source(
                Objects.toString(settings.key(), settings.logins() ? "{#username, #clientIp}" : "#clientIp")
                        .strip(),
                Objects.toString(settings.cost(), ""),
                Objects.toString(settings.condition(), ""),
                Objects.toString(settings.plan(), ""),
                "",
                Objects.toString(settings.maxFrom(), ""),
                "");
        try {
            this.expressions = new LimitExpressions(name, source, new AttributeParser(variables, false, beans), shared);
        } catch (InvalidLimitException e) {
            throw e.at(prefix + propertyNamedBy(e));
        }
        if (settings.logins() && expressions.usesPrincipal()) {
            throw new InvalidLimitException(
                    prefix + " uses #principalName, but nobody is logged in yet during a login.", "Use #username.");
        }
        // A wrong yes only costs time.
        this.readsQuery = source.toString().contains("params");
        Stage filter = expressions.usesPrincipal() ? Stage.AFTER_SECURITY : Stage.BEFORE_SECURITY;
        this.stage = settings.logins() ? Stage.LOGIN : filter;
        this.message = Objects.toString(settings.message(), DefaultAcquisition.REFUSED);
        this.attribute = PathLimit.class.getName() + "." + name;
    }

    String name() {
        return expressions.limit();
    }

    PathSelector selector() {
        return selector;
    }

    Stage stage() {
        return stage;
    }

    String message() {
        return message;
    }

    /** The name of the attribute that tells that a request has met this limit. */
    String attribute() {
        return attribute;
    }

    /** A browser shows a page no refusal of a preflight, so one counts only on request. A password always counts. */
    boolean covers(RequestLine line) {
        return (line.preflight() && stage != Stage.LOGIN)
                ? selector.methods().contains(line.method())
                : selector.covers(line.method());
    }

    /** Null if the limit's condition leaves this request out. */
    @Nullable
    PermitRequest evaluate(PathLimits.Match match, Request request, @Nullable String username) {
        @Nullable Object[] arguments = new Object[variables.size()];
        arguments[0] = match.path();
        arguments[1] = match.line().method();
        arguments[2] = readsQuery ? match.line().parameters() : null;
        match.captured().forEach((name, value) -> arguments[requireNonNull(variables.get(name))] = value);
        if (username != null) {
            arguments[requireNonNull(variables.get(USERNAME))] = username;
        }
        return expressions.evaluate(arguments, request);
    }

    // The parser's messages start with the attribute, as in: The maxFrom "..." is not a valid expression.
    private static String propertyNamedBy(InvalidLimitException mistake) {
        return Stream.of("key", "cost", "condition", "plan", "maxFrom")
                .filter(attribute -> mistake.problem().startsWith("The " + attribute + " "))
                .map(attribute -> "." + attribute.replace("From", "-from"))
                .findFirst()
                .orElse("");
    }
}
