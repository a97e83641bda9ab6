package io.limiter.aop;

import io.limiter.InvalidLimitException;
import io.limiter.RateLimited;
import java.lang.annotation.Annotation;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.util.ClassUtils;

/** Finds the limits on a bean class, wherever they are written, and refuses those that no proxy could enforce. */
final class Annotations {

    private static final int MOST_STACKED = 32;

    private static final ClassValue<Map<Method, List<Annotated>>> FOUND = new ClassValue<>() {
        @Override
        protected Map<Method, List<Annotated>> computeValue(Class<?> type) {
            return find(type);
        }
    };

    private Annotations() {}

    /** Finds an annotation by name, since its library is optional. Inherited and composed ones count. */
    static MergedAnnotation<Annotation> find(AnnotatedElement element, String annotation) {
        return MergedAnnotations.from(element, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY)
                .get(annotation);
    }

    /** The limits of each limited method, by the method that runs. */
    static Map<Method, List<Annotated>> of(Class<?> type) {
        return FOUND.get(ClassUtils.getUserClass(type));
    }

    static boolean isLimited(Method method, Class<?> type) {
        Map<Method, List<Annotated>> limited = of(type);
        return !limited.isEmpty() && limited.containsKey(specific(method, type));
    }

    static Method specific(Method method, Class<?> type) {
        return AopUtils.getMostSpecificMethod(method, type);
    }

    private static Map<Method, List<Annotated>> find(Class<?> type) {
        Set<Class<?>> hierarchy = hierarchy(type);
        // As elsewhere in Spring, the nearest declaration replaces those further up.
        Map<Method, Method> sources = new LinkedHashMap<>();
        List<RateLimited> onType = List.of();
        for (Class<?> declaring : hierarchy) {
            if (onType.isEmpty()) {
                onType = on(declaring);
            }
            for (Method method : declaredMethods(declaring)) {
                if (!method.isSynthetic() && !on(method).isEmpty()) {
                    Placement.checkIntercepted(type, method);
                    sources.putIfAbsent(specific(method, type), method);
                }
            }
        }
        Map<Method, List<Annotated>> found = new LinkedHashMap<>();
        sources.forEach((method, source) -> add(found, on(source), type, method, source, false));
        if (!onType.isEmpty()) {
            for (Method method : coveredByType(type, hierarchy, onType, found)) {
                add(found, onType, type, method, method, true);
            }
        }
        if (!found.isEmpty()) {
            hierarchy.stream()
                    .flatMap(declaring -> Arrays.stream(declaredMethods(declaring)))
                    .forEach(method -> Placement.checkSurvivesProxy(type, method));
        }
        return found;
    }

    private static void add(
            Map<Method, List<Annotated>> found,
            List<RateLimited> annotations,
            Class<?> type,
            Method method,
            Method source,
            boolean onType) {
        Placement.checkIntercepted(type, method);
        List<Annotated> limits = found.computeIfAbsent(method, _ -> new ArrayList<>());
        for (RateLimited annotation : annotations) {
            if (limits.stream().noneMatch(limit -> limit.annotation().equals(annotation))) {
                limits.add(new Annotated(annotation, type, method, source, limits.size() + 1, onType));
            }
        }
        if (limits.size() > MOST_STACKED) {
            throw new InvalidLimitException("It has more than " + MOST_STACKED + " limits.", "Remove some.")
                    .at(Annotated.place(type, method));
        }
    }

    private static List<Method> coveredByType(
            Class<?> type, Set<Class<?>> hierarchy, List<RateLimited> onType, Map<Method, List<Annotated>> found) {
        Set<String> fallbacks = Stream.concat(
                        onType.stream(),
                        found.values().stream().flatMap(List::stream).map(Annotated::annotation))
                .map(RateLimited::fallback)
                .collect(Collectors.toSet());
        List<Method> covered = hierarchy.stream()
                .flatMap(declaring -> Arrays.stream(declaredMethods(declaring)))
                .filter(method -> !method.isSynthetic() && !Modifier.isStatic(method.getModifiers()))
                .map(method -> specific(method, type))
                .distinct()
                .filter(method -> !fallbacks.contains(method.getName()) && Placement.servesClients(type, method))
                .toList();
        if (covered.isEmpty() && !Modifier.isAbstract(type.getModifiers())) {
            throw new InvalidLimitException(
                            "@RateLimited is on the class, but it has no public method.",
                            "Make the methods public, or annotate them.")
                    .at(type.getName());
        }
        return covered;
    }

    /** The type, its superclasses and then their interfaces, the nearest first. */
    static Set<Class<?>> hierarchy(Class<?> type) {
        List<Class<?>> types = new ArrayList<>();
        for (Class<?> current = type; current != null; current = current.getSuperclass()) {
            types.add(current);
        }
        for (int i = 0; i < types.size(); i++) {
            types.addAll(List.of(types.get(i).getInterfaces()));
        }
        return new LinkedHashSet<>(types);
    }

    // Spring's helper reports a missing optional dependency as an exception; such a class cannot be proxied anyway.
    private static Method[] declaredMethods(Class<?> type) {
        try {
            return type == Object.class ? new Method[0] : type.getDeclaredMethods();
        } catch (NoClassDefFoundError _) {
            return new Method[0];
        }
    }

    private static List<RateLimited> on(AnnotatedElement element) {
        if (element.getDeclaredAnnotations().length == 0) {
            return List.of();
        }
        return MergedAnnotations.from(element).stream(RateLimited.class)
                .map(MergedAnnotation::synthesize)
                .toList();
    }
}
