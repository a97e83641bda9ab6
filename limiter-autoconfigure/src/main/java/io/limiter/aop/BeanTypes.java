package io.limiter.aop;

import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.BeansException;
import org.springframework.beans.factory.annotation.AnnotatedBeanDefinition;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.type.MethodMetadata;
import org.springframework.util.ClassUtils;

/** Finds the classes whose annotations apply to the application's beans, which may not have been made yet. */
final class BeanTypes {

    private static final Log LOG = LogFactory.getLog(BeanTypes.class);

    private final ConfigurableListableBeanFactory beans;

    BeanTypes(ConfigurableListableBeanFactory beans) {
        this.beans = beans;
    }

    /** The types that are known without making any bean. */
    Set<Class<?>> known() {
        Set<Class<?>> types = new LinkedHashSet<>();
        for (String name : beans.getBeanNamesForType(Object.class, true, false)) {
            Class<?> type = AutoProxyUtils.determineTargetClass(beans, name);
            if (type != null && tellsAll(name, type)) {
                types.add(ClassUtils.getUserClass(type));
            }
        }
        return types;
    }

    /**
     * The classes of the application's lazy singletons that are declared by an interface. Each bean is made when the
     * stream reaches it, those whose interface has a limit first.
     */
    Stream<Class<?>> hidden() {
        List<String> names = new ArrayList<>();
        for (String name : beans.getBeanDefinitionNames()) {
            BeanDefinition definition = beans.getMergedBeanDefinition(name);
            Class<?> type = definition.isLazyInit() && definition.isSingleton()
                    ? AutoProxyUtils.determineTargetClass(beans, name)
                    : null;
            if (type == null || tellsAll(name, type)) {
                continue;
            }
            if (!Annotations.of(type).isEmpty()) {
                names.add(0, name);
            } else if (!isSprings(beans.getBeanDefinition(name))) {
                names.add(name);
            }
        }
        return names.stream().map(this::make);
    }

    // A repository or an HTTP client is a proxy, and has no annotations but those of its interface.
    private boolean tellsAll(String name, Class<?> type) {
        return !Modifier.isAbstract(type.getModifiers())
                || (type.isInterface()
                        && !Annotations.of(type).isEmpty()
                        && (beans.isFactoryBean(name) || HttpClients.isClient(type)));
    }

    private static boolean isSprings(BeanDefinition definition) {
        MethodMetadata factory =
                definition instanceof AnnotatedBeanDefinition annotated ? annotated.getFactoryMethodMetadata() : null;
        return factory != null && factory.getDeclaringClassName().startsWith("org.springframework.");
    }

    private Class<?> make(String name) {
        try {
            return ClassUtils.getUserClass(AopUtils.getTargetClass(beans.getBean(name)));
        } catch (BeansException e) {
            LOG.warn("Could not make the lazy bean '" + name + "' to read its limits", e);
            return Object.class;
        }
    }
}
