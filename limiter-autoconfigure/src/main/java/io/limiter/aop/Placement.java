package io.limiter.aop;

import io.limiter.InvalidLimitException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.Collections;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.core.KotlinDetector;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Which methods a proxy can limit. A limit anywhere else would do nothing, or break its bean, so it stops startup. */
final class Placement {

    private static final String BEAN = "org.springframework.context.annotation.Bean";

    /** The container calls these while it makes or destroys beans, and not for a client. */
    private static final Set<String> LIFECYCLE = Set.of(
            BEAN,
            "org.springframework.beans.factory.annotation.Autowired",
            "org.springframework.beans.factory.InitializingBean",
            "org.springframework.beans.factory.DisposableBean",
            "jakarta.annotation.PostConstruct",
            "jakarta.annotation.PreDestroy");

    /** The web stack calls these around a controller's handlers. */
    private static final Set<String> AROUND_HANDLERS = Set.of(
            "org.springframework.web.bind.annotation.ExceptionHandler",
            "org.springframework.web.bind.annotation.InitBinder",
            "org.springframework.web.bind.annotation.ModelAttribute",
            "org.springframework.messaging.handler.annotation.MessageExceptionHandler");

    private static final String GRAPHQL = "org.springframework.graphql.data.method.annotation.SchemaMapping";
    private static final Pattern CONTAINER = Pattern.compile("org\\.springframework\\.(aop|beans|context|core)\\..*");
    private static final Pattern FRAMEWORK = Pattern.compile("(org\\.springframework|jakarta)\\..*");

    private Placement() {}

    /** Whether a limit on the type applies to this method. */
    static boolean servesClients(Class<?> type, Method method) {
        Set<String> marks = Caller.marksOf(type, method);
        return (isEntryPoint(type, method) && !Caller.isOnlyScheduled(type, method))
                || (Modifier.isPublic(method.getModifiers())
                        && !ReflectionUtils.isObjectMethod(method)
                        && Collections.disjoint(marks, LIFECYCLE)
                        && Collections.disjoint(marks, AROUND_HANDLERS)
                        && templateOf(method) == null
                        && ClassUtils.getAllInterfacesForClassAsSet(type).stream()
                                .noneMatch(face ->
                                        CONTAINER.matcher(face.getName()).matches()
                                                && ClassUtils.hasMethod(
                                                        face, method.getName(), method.getParameterTypes())));
    }

    /** Throws unless the calls of this method pass through its bean's proxy. */
    static void checkIntercepted(Class<?> type, Method method) {
        if (Proxy.isProxyClass(method.getDeclaringClass())) {
            return;
        }
        try {
            checkCalledByClients(type, method);
            checkProxyable(type, method);
        } catch (InvalidLimitException e) {
            throw e.at(Annotated.place(type, method));
        }
    }

    /**
     * Throws for a method of a limited bean that would run on the proxy itself, where all fields are null. A helper of
     * handlers often needs no field, so it may stay in a class that has none. Spring's own only hands on to hooks.
     */
    static void checkSurvivesProxy(Class<?> type, Method method) {
        int barred = method.getModifiers() & (Modifier.PRIVATE | Modifier.FINAL);
        if (barred == 0
                || method.isSynthetic()
                || Modifier.isStatic(method.getModifiers())
                || Proxy.isProxyClass(type)) {
            return;
        }
        if (isEntryPoint(type, method)
                || (!Collections.disjoint(Caller.marksOf(type, method), AROUND_HANDLERS)
                        && !FRAMEWORK
                                .matcher(method.getDeclaringClass().getName())
                                .matches()
                        && hasFields(type))) {
            throw new InvalidLimitException(
                            "The method is " + Modifier.toString(barred)
                                    + ", and its class has a limit. Spring would call"
                                    + " it on the limit's proxy, where every field is null.",
                            "Make the method public and not final, or move it to a class without @RateLimited.")
                    .at(Annotated.place(type, method));
        }
    }

    // A final method that only implements an interface is often a framework's own, which hands on to a hook.
    private static boolean isEntryPoint(Class<?> type, Method method) {
        Set<Caller> callers = Caller.of(type, method);
        return callers.contains(Caller.HANDLER_MAPPING)
                || (method.getDeclaredAnnotations().length > 0
                        && (!callers.isEmpty() || Caller.marksOf(type, method).contains(GRAPHQL)));
    }

    private static void checkCalledByClients(Class<?> type, Method method) {
        Set<String> marks = Caller.marksOf(type, method);
        if (marks.contains(BEAN)) {
            throw new InvalidLimitException(
                    "@RateLimited on a @Bean method does not limit the bean that it makes.",
                    "Annotate the bean's own class or method. For routes, set limiter.limits.<name>.paths.");
        }
        if (isEntryPoint(type, method)) {
            return;
        }
        if (!Collections.disjoint(marks, LIFECYCLE)) {
            throw new InvalidLimitException(
                    "Spring calls this method on the bean itself and not on its proxy, so it cannot be limited.",
                    "Move the work to a method of another bean, and annotate that.");
        }
        Class<?> template = templateOf(method);
        if (template != null) {
            throw new InvalidLimitException(
                    template.getSimpleName()
                            + " calls this method from inside the bean, which bypasses Spring's proxy.",
                    "Move the work to a method of another bean, and annotate that. Or override and annotate the public"
                            + " method that leads here, such as a WebSocket handler's handleMessage.");
        }
    }

    private static void checkProxyable(Class<?> type, Method method) {
        int modifiers = method.getModifiers();
        int barred = modifiers & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL);
        String problem = null;
        if (barred != 0) {
            problem = "The method is " + Modifier.toString(barred);
        } else if (Modifier.isFinal(type.getModifiers()) && !Proxy.isProxyClass(type)) {
            problem = "The class is final";
        } else if (!Modifier.isPublic(modifiers)
                && !Modifier.isProtected(modifiers)
                && !method.getDeclaringClass().getPackageName().equals(type.getPackageName())) {
            problem = "The method is package-private in another package";
        }
        if (problem != null) {
            throw new InvalidLimitException(
                    problem + ", so Spring's proxy cannot intercept its calls.",
                    "Put @RateLimited on a public instance method that is not final, in a class that is not final."
                            + (KotlinDetector.isKotlinType(type) ? " In Kotlin, make both open." : ""));
        }
    }

    /**
     * The superclass whose protected hook this method overrides, if it does. An application may make a hook of its own
     * public in order to call it, or call it from the package that declares it.
     */
    private static @Nullable Class<?> templateOf(Method method) {
        Class<?> own = method.getDeclaringClass();
        Method hook = own.getSuperclass() == null
                ? null
                : ReflectionUtils.findMethod(own.getSuperclass(), method.getName(), method.getParameterTypes());
        if (hook == null || !Modifier.isProtected(hook.getModifiers())) {
            return null;
        }
        Class<?> template = hook.getDeclaringClass();
        boolean onlyCalledInside = FRAMEWORK.matcher(template.getName()).matches()
                || (Modifier.isProtected(method.getModifiers())
                        && !template.getPackageName().equals(own.getPackageName()));
        return onlyCalledInside ? template : null;
    }

    private static boolean hasFields(Class<?> type) {
        return Annotations.hierarchy(type).stream()
                .flatMap(declaring -> Arrays.stream(declaring.getDeclaredFields()))
                .anyMatch(field -> !Modifier.isStatic(field.getModifiers()));
    }
}
