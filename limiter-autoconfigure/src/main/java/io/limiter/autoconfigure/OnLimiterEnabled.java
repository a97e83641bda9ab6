package io.limiter.autoconfigure;

import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.core.type.AnnotatedTypeMetadata;

/** Matches unless {@code limiter.enabled} is false, in any spelling that Boot's binder reads, such as {@code no}. */
final class OnLimiterEnabled implements Condition {

    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
        try {
            return Binder.get(context.getEnvironment())
                    .bind("limiter.enabled", Boolean.class)
                    .orElse(true);
        } catch (BindException _) {
            // The mistake is reported when the properties are read.
            return true;
        }
    }
}
