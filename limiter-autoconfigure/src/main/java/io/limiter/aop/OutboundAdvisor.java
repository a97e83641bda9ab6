package io.limiter.aop;

import org.springframework.aop.Advisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.Advised;
import org.springframework.beans.factory.config.SmartInstantiationAwareBeanPostProcessor;
import org.springframework.core.Ordered;

/**
 * Puts the advice for outbound limits inside all retries and caching. An order cannot say that, as caching has the
 * lowest there is. Only a limited bean with such advice gets it; any other decides all its limits in one place.
 */
public final class OutboundAdvisor implements SmartInstantiationAwareBeanPostProcessor {

    private static final String TRANSACTIONS = "org.springframework.transaction.interceptor.TransactionInterceptor";
    private static final Advisor ADVISOR =
            RateLimitAspect.advisor(Ordered.LOWEST_PRECEDENCE, (_, _) -> true, OutboundStage::attempt);

    /** Whether the invocation will reach this advice. */
    static boolean isIn(ProxyMethodInvocation invocation) {
        return invocation.getProxy() instanceof Advised proxy && proxy.indexOf(ADVISOR) >= 0;
    }

    @Override
    public Object getEarlyBeanReference(Object bean, String name) {
        return postProcessAfterInitialization(bean, name);
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof Advised proxy && !proxy.isFrozen() && isLimited(proxy) && proxy.indexOf(ADVISOR) < 0) {
            Advisor[] advisors = proxy.getAdvisors();
            int position = advisors.length;
            // A call should not wait, or change its thread, in an open transaction.
            while (position > 0
                    && advisors[position - 1].getAdvice().getClass().getName().equals(TRANSACTIONS)) {
                position--;
            }
            if (position > 0 && isInsideAspect(advisors[position - 1])) {
                proxy.addAdvisor(position, ADVISOR);
            }
        }
        return bean;
    }

    private static boolean isLimited(Advised proxy) {
        Class<?> type = proxy.getTargetClass();
        return type != null && !Annotations.of(type).isEmpty();
    }

    private static boolean isInsideAspect(Advisor advisor) {
        return !(advisor instanceof Ordered ordered) || ordered.getOrder() > RateLimitAspect.ORDER;
    }
}
