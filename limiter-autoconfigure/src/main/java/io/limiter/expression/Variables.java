package io.limiter.expression;

import java.util.AbstractMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.expression.BeanResolver;
import org.springframework.expression.ConstructorResolver;
import org.springframework.expression.EvaluationContext;
import org.springframework.expression.MethodResolver;
import org.springframework.expression.OperatorOverloader;
import org.springframework.expression.PropertyAccessor;
import org.springframework.expression.TypeComparator;
import org.springframework.expression.TypeConverter;
import org.springframework.expression.TypeLocator;
import org.springframework.expression.TypedValue;

/** What the expressions of one call see. All but the variables is shared, so one of these costs next to nothing. */
@SuppressWarnings("ArrayRecordComponent") // It is never compared, and copying the arguments would only cost.
record Variables(
        EvaluationContext shared,
        Map<String, Integer> parameters,
        @Nullable Object[] arguments,
        @Nullable Request request,
        @Nullable Object result)
        implements EvaluationContext {

    static final String PRINCIPAL_NAME = "principalName";
    static final Set<String> OF_REQUEST = Set.of("clientIp", "clientAddress", PRINCIPAL_NAME, "headers");

    @Override
    public @Nullable Object lookupVariable(String name) {
        Integer index = parameters.get(name);
        if (index != null) {
            return arguments[index];
        }
        return switch (name) {
            case "result" -> result;
            case "headers" -> new Headers(request);
            case "clientIp" -> request == null ? null : request.clientIp();
            case "clientAddress" -> request == null ? null : request.clientAddress();
            case PRINCIPAL_NAME -> request == null ? null : request.principalName();
            default -> null;
        };
    }

    @Override
    public void setVariable(String name, @Nullable Object value) {
        throw new UnsupportedOperationException("A limit's expression cannot assign");
    }

    @Override
    public TypedValue getRootObject() {
        return TypedValue.NULL;
    }

    @Override
    public List<PropertyAccessor> getPropertyAccessors() {
        return shared.getPropertyAccessors();
    }

    @Override
    public List<ConstructorResolver> getConstructorResolvers() {
        return shared.getConstructorResolvers();
    }

    @Override
    public List<MethodResolver> getMethodResolvers() {
        return shared.getMethodResolvers();
    }

    @Override
    public @Nullable BeanResolver getBeanResolver() {
        return shared.getBeanResolver();
    }

    @Override
    public TypeLocator getTypeLocator() {
        return shared.getTypeLocator();
    }

    @Override
    public TypeConverter getTypeConverter() {
        return shared.getTypeConverter();
    }

    @Override
    public TypeComparator getTypeComparator() {
        return shared.getTypeComparator();
    }

    @Override
    public OperatorOverloader getOperatorOverloader() {
        return shared.getOperatorOverloader();
    }

    /** Looks headers up by name. It lists none, so that none can end up in an error message. */
    private static final class Headers extends AbstractMap<String, String> {

        private final @Nullable Request request;

        Headers(@Nullable Request request) {
            this.request = request;
        }

        @Override
        public @Nullable String get(Object name) {
            return request == null ? null : request.header(name.toString());
        }

        @Override
        public boolean containsKey(Object name) {
            return get(name) != null;
        }

        @Override
        public Set<Map.Entry<String, String>> entrySet() {
            return Set.of();
        }
    }
}
