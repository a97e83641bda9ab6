package io.limiter.expression;

import io.limiter.InvalidLimitException;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.expression.ParseException;
import org.springframework.expression.spel.SpelNode;
import org.springframework.expression.spel.ast.Assign;
import org.springframework.expression.spel.ast.BeanReference;
import org.springframework.expression.spel.ast.CompoundExpression;
import org.springframework.expression.spel.ast.FunctionReference;
import org.springframework.expression.spel.ast.Indexer;
import org.springframework.expression.spel.ast.InlineMap;
import org.springframework.expression.spel.ast.MethodReference;
import org.springframework.expression.spel.ast.Projection;
import org.springframework.expression.spel.ast.PropertyOrFieldReference;
import org.springframework.expression.spel.ast.Selection;
import org.springframework.expression.spel.ast.VariableReference;
import org.springframework.expression.spel.standard.SpelExpression;
import org.springframework.expression.spel.standard.SpelExpressionParser;

/** Parses the expressions of one limit, and finds at startup the mistakes that would only show in a call. */
public final class AttributeParser {

    private static final SpelExpressionParser PARSER = new SpelExpressionParser();
    private static final Pattern LOOKUP = Pattern.compile("#(headers|params)\\['([^']*)']");

    /** How other limiters spell a key for each caller, in lower case and without punctuation, and how this one does. */
    private static final Map<Pattern, String> FOREIGN_KEYS = Map.of(
            Pattern.compile("(client|remote|user)?ip(addr|address)?|(client|remote)(addr|address)"), "#clientIp",
            Pattern.compile("user(id|name)?|principal(name)?"), "#principalName",
            Pattern.compile("x?apikey"), "#headers['X-Api-Key']");

    private final Map<String, Integer> parameters;
    private final Set<String> requestVariables = new HashSet<>();
    private final BeanFactory beans;
    private final boolean namesMissing;

    /**
     * Makes a parser for calls that have these arguments.
     *
     * @param parameters the position of each variable among a call's arguments
     * @param namesMissing whether the arguments are known only by position
     */
    public AttributeParser(Map<String, Integer> parameters, boolean namesMissing, BeanFactory beans) {
        this.parameters = parameters;
        this.namesMissing = namesMissing;
        this.beans = beans;
    }

    Map<String, Integer> parameters() {
        return parameters;
    }

    /** Those that the expressions parsed so far use. */
    Set<String> requestVariables() {
        return requestVariables;
    }

    /** A literal key that starts like a variable has most likely lost its {@code #}, and would limit everyone as one. */
    AttributeExpression literal(String key) {
        String start = key.split("\\.", 2)[0];
        if (parameters.containsKey(start) || Variables.OF_REQUEST.contains(start)) {
            throw new InvalidLimitException(
                    "The key \"" + key + "\" is a literal, shared by all callers, but starts like the variable #"
                            + start + ".",
                    "Write \"#" + key + "\" for a key per caller, or \"'" + key + "'\" for the literal.");
        }
        String bare = key.toLowerCase(Locale.ROOT).replaceAll("[._-]", "");
        FOREIGN_KEYS.forEach((spelling, variable) -> {
            if (spelling.matcher(bare).matches()) {
                throw new InvalidLimitException(
                        "The key \"" + key + "\" is a literal, so all callers would share one counter.",
                        "Write \"" + variable + "\" for a key per caller, or \"'" + key + "'\" for the literal."
                                + " If the limit has no name, add name = \"" + key + "\" to keep its counter.");
            }
        });
        return new AttributeExpression("key", key, _ -> key);
    }

    /** Null for an attribute that is not set. */
    @Nullable
    AttributeExpression parse(String attribute, String text) {
        if (text.isEmpty()) {
            return null;
        }
        String subject = "The " + attribute + " \"" + text + "\"";
        try {
            SpelExpression expression = PARSER.parseRaw(text);
            check(expression.getAST(), attribute, subject, false);
            return new AttributeExpression(attribute, text, evaluator(expression));
        } catch (ParseException | IllegalStateException | IllegalArgumentException e) {
            if (e instanceof InvalidLimitException mistake) {
                throw mistake;
            }
            throw new InvalidLimitException(
                    subject + " is not a valid expression: " + e.getMessage(),
                    "Write plain SpEL, such as #userId or {#item, #principalName}, with no #{...} or ${...} around it.");
        }
    }

    // Most keys are one variable or one header. SpEL's bookkeeping for those is slow, and shared by all threads.
    private static Function<Variables, @Nullable Object> evaluator(SpelExpression expression) {
        if (expression.getAST() instanceof VariableReference variable) {
            String name = variable.toStringAST().substring(1);
            return variables -> variables.lookupVariable(name);
        }
        Matcher lookup = LOOKUP.matcher(expression.getExpressionString());
        if (!lookup.matches()) {
            return expression::getValue;
        }
        String map = lookup.group(1);
        String entry = lookup.group(2);
        return variables -> variables.lookupVariable(map) instanceof Map<?, ?> entries
                ? entries.get(entry)
                : expression.getValue(variables);
    }

    /** {@code hasSubject}: whether a bare name here refers to something, as it does after a dot. */
    private void check(SpelNode node, String attribute, String subject, boolean hasSubject) {
        String text = node.toStringAST();
        if (node instanceof VariableReference) {
            checkVariable(text.substring(1), attribute, subject);
        } else if (node instanceof BeanReference
                && !beans.containsBean(text.substring(1).replace("'", ""))) {
            throw new InvalidLimitException(
                    subject + " uses " + text + ", but there is no such bean.", "Use the name of a bean.");
        } else if (node instanceof Assign || node instanceof FunctionReference) {
            throw new InvalidLimitException(
                    subject + " assigns, or calls a #function.", "Compare with ==, and call beans with @.");
        } else if (!hasSubject && (node instanceof PropertyOrFieldReference || node instanceof MethodReference)) {
            throw new InvalidLimitException(
                    subject + " uses the bare name " + text + ".",
                    "Write #" + text + " for a parameter, @" + text + " for a bean, or '" + text + "' for text.");
        }
        boolean scopes = node instanceof Selection
                || node instanceof Projection
                || node instanceof Indexer
                || node instanceof InlineMap;
        for (int i = 0; i < node.getChildCount(); i++) {
            SpelNode child = node.getChild(i);
            if (scopes) {
                checkInScope(child, attribute, subject);
            } else {
                check(child, attribute, subject, node instanceof CompoundExpression && i > 0);
            }
        }
    }

    // Inside [...] a bare name is an element's property or a map's key.
    private void checkInScope(SpelNode node, String attribute, String subject) {
        if (node instanceof VariableReference || node instanceof BeanReference) {
            check(node, attribute, subject, true);
        }
        for (int i = 0; i < node.getChildCount(); i++) {
            checkInScope(node.getChild(i), attribute, subject);
        }
    }

    private void checkVariable(String name, String attribute, String subject) {
        if (parameters.containsKey(name)
                || name.equals("this")
                || (name.equals("result") && (attribute.equals("failureIf") || attribute.equals("actualCost")))) {
            return;
        }
        if (Variables.OF_REQUEST.contains(name)) {
            requestVariables.add(name);
        } else if (namesMissing) {
            throw new InvalidLimitException(
                    subject + " uses #" + name + ", but the class has no parameter names.",
                    "Compile with -parameters, or refer to parameters by position, as in #p0.");
        } else {
            String known = Stream.concat(
                            parameters.keySet().stream(),
                            Variables.OF_REQUEST.stream().sorted())
                    .map(variable -> "#" + variable)
                    .collect(Collectors.joining(", "));
            throw new InvalidLimitException(
                    subject + " uses the unknown variable #" + name + ".", "Use one of " + known + ".");
        }
    }
}
