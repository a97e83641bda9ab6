package io.limiter.web.security;

import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.springframework.util.ReflectionUtils;

/**
 * Reaches the authentication managers of filters that are already built. Spring Security has no hook for all of them:
 * a manager need not be a bean, and only the form login's filter has a setter. Fields are found by type, so that a
 * subclass's own manager is found too.
 */
final class Fields {

    private Fields() {}

    /** The values of the object's fields of this type. */
    static <T> List<T> read(Object owner, Class<T> type) {
        return replace(owner, type, UnaryOperator.identity());
    }

    /** Replaces the value of each field of this type, and returns the new values. */
    @SuppressWarnings("ReferenceEquality") // An unchanged field is not written.
    static <T> List<T> replace(Object owner, Class<T> type, UnaryOperator<T> change) {
        List<T> values = new ArrayList<>();
        ReflectionUtils.doWithFields(
                owner.getClass(),
                field -> {
                    ReflectionUtils.makeAccessible(field);
                    T before = type.cast(field.get(owner));
                    if (before != null) {
                        T after = change.apply(before);
                        if (after != before) {
                            field.set(owner, after);
                        }
                        values.add(after);
                    }
                },
                field -> field.getType() == type && !Modifier.isStatic(field.getModifiers()));
        return values;
    }
}
