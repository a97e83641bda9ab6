package io.limiter.expression;

import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The parsed value of one attribute. */
record AttributeExpression(String attribute, String text, Function<Variables, @Nullable Object> value) {

    /** Whether it uses no variable, bean or type, so that its value is known at startup. */
    boolean isConstant() {
        return text.chars().noneMatch(c -> c == '#' || c == '@' || c == '(');
    }

    @Override
    public String toString() {
        return "the " + attribute + " \"" + text + "\"";
    }
}
