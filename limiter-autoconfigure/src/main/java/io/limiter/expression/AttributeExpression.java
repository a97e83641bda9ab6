package io.limiter.expression;

import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The parsed value of one attribute. */
record AttributeExpression(String attribute, String text, Function<Variables, @Nullable Object> value) {

    @Override
    public String toString() {
        return "the " + attribute + " \"" + text + "\"";
    }
}
