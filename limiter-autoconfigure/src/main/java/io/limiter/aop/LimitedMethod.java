package io.limiter.aop;

import java.lang.reflect.Method;
import java.util.List;

/** A method of a bean class, with its limits and the way its calls flow. */
record LimitedMethod(Class<?> type, Method method, List<LimitOperation> sites, Flow flow) {

    boolean usesPrincipal() {
        return sites.stream().anyMatch(site -> site.requestVariables().contains(Variables.PRINCIPAL_NAME));
    }
}
