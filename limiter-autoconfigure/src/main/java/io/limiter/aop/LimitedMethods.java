package io.limiter.aop;

import static java.util.Objects.requireNonNull;

import io.limiter.InvalidLimitException;
import io.limiter.OnOutage;
import io.limiter.RateLimited;
import io.limiter.Window;
import io.limiter.limits.Declaration;
import io.limiter.limits.Durations;
import io.limiter.limits.LimitCatalog;
import java.lang.reflect.Method;
import java.time.ZoneId;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.context.expression.BeanFactoryResolver;
import org.springframework.core.MethodClassKey;
import org.springframework.core.env.Environment;
import org.springframework.expression.spel.support.StandardEvaluationContext;
import org.springframework.expression.spel.support.StandardTypeLocator;
import org.springframework.util.ClassUtils;

/** All limited methods of the application. Reading them at startup is what turns a mistake into a startup error. */
public final class LimitedMethods {

    private final Map<MethodClassKey, LimitedMethod> byInvocation = new ConcurrentHashMap<>();
    private final Map<Class<?>, Map<Method, LimitedMethod>> byClass = new ConcurrentHashMap<>();
    private final Lock reading = new ReentrantLock();
    private final Naming naming = new Naming();
    private final StandardEvaluationContext shared = new StandardEvaluationContext();
    private final ConfigurableListableBeanFactory beans;
    private final BeanTypes types;
    private final Environment environment;
    private final ZoneId zone;
    private final LimitCatalog catalog;
    private volatile boolean scanned;

    public LimitedMethods(
            ConfigurableListableBeanFactory beans, Environment environment, ZoneId zone, LimitCatalog catalog) {
        this.beans = beans;
        this.types = new BeanTypes(beans);
        this.environment = environment;
        this.zone = zone;
        this.catalog = catalog;
        shared.setBeanResolver(new BeanFactoryResolver(beans));
        shared.setTypeLocator(new StandardTypeLocator(beans.getBeanClassLoader()));
    }

    /** Whether a method is limited, and must know its request when it is called rather than when it is subscribed to. */
    public static boolean isDecidedWhenCalled(Method method, Class<?> type) {
        return Annotations.isLimited(method, type) && !CallFlow.isReactive(method);
    }

    /** Reads the class of every bean. It makes a lazy one only to find a limit that the properties name. */
    public void scan() {
        read(types.known());
        scanned = true;
        if (!isComplete()) {
            Iterator<Class<?>> hidden = types.hidden().iterator();
            while (!isComplete() && hidden.hasNext()) {
                read(Set.of(hidden.next()));
            }
        }
    }

    /** For a call that comes while the application is still starting. */
    public void scanOnce() {
        if (!scanned) {
            read(types.known());
            scanned = true;
        }
    }

    /** The names of the limits on a bean's method. Empty if it has none. */
    public List<String> limitsOf(Method method, Class<?> type) {
        return !Annotations.isLimited(method, ClassUtils.getUserClass(type))
                ? List.of()
                : get(method, type).operations().stream()
                        .map(operation -> operation.expressions().limit())
                        .distinct()
                        .toList();
    }

    LimitedMethod get(Method invoked, Class<?> targetClass) {
        MethodClassKey key = new MethodClassKey(invoked, targetClass);
        LimitedMethod known = byInvocation.get(key);
        if (known == null) {
            scanOnce();
            Class<?> type = ClassUtils.getUserClass(targetClass);
            if (!byClass.containsKey(type)) {
                read(Set.of(type));
            }
            known = requireNonNull(requireNonNull(byClass.get(type)).get(Annotations.specific(invoked, type)));
            byInvocation.put(key, known);
        }
        return known;
    }

    private boolean isComplete() {
        try {
            catalog.checkComplete();
            return true;
        } catch (InvalidLimitException _) {
            return false;
        }
    }

    private void read(Set<Class<?>> classes) {
        reading.lock();
        try {
            List<Annotated> limits = classes.stream()
                    .filter(type -> !byClass.containsKey(type))
                    .flatMap(type -> Annotations.of(type).values().stream())
                    .flatMap(List::stream)
                    .toList();
            List<String> names = naming.name(limits, limit -> at(limit, () -> window(limit)));
            catalog.declare(IntStream.range(0, limits.size())
                    .mapToObj(i -> declaration(limits.get(i), names.get(i)))
                    .toList());
            Map<Class<?>, Map<Method, LimitedMethod>> read = new HashMap<>();
            for (int i = 0; i < limits.size(); i++) {
                Annotated limit = limits.get(i);
                String name = names.get(i);
                read.computeIfAbsent(limit.type(), _ -> new HashMap<>())
                        .computeIfAbsent(
                                limit.method(), method -> at(limit, () -> LimitedMethod.of(limit.type(), method)))
                        .operations()
                        .add(at(limit, () -> operation(limit, name)));
            }
            byClass.putAll(read);
        } finally {
            reading.unlock();
        }
    }

    private LimitOperation operation(Annotated limit, String name) {
        LimitOperation operation =
                LimitOperation.of(limit, name, resolve(limit.annotation().message()), shared, beans);
        operation.expressions().requestVariables().stream()
                .sorted()
                .findFirst()
                .ifPresent(variable -> checkHasRequest(limit, variable));
        return operation;
    }

    private void checkHasRequest(Annotated limit, String variable) {
        Set<Caller> callers = Caller.of(limit.type(), limit.method());
        if (!callers.isEmpty() && !callers.contains(Caller.HANDLER_MAPPING) && !isJobBesideClients(limit)) {
            throw new InvalidLimitException(
                    "#" + variable
                            + " needs an HTTP request, and this method is called without one. It would always be null.",
                    "Use a parameter of the method, as in key = \"#principal.name\" with a Principal parameter."
                            + (limit.onType()
                                    ? " Or move the limit from the class to the methods that serve requests."
                                    : ""));
        }
        if (!ClassUtils.isPresent("org.springframework.web.method.HandlerMethod", beans.getBeanClassLoader())) {
            throw new InvalidLimitException(
                    "#" + variable + " needs a request, and there is no web stack.", "Take the value as a parameter.");
        }
    }

    // A type's limit is there for its other methods, and skips the job's runs.
    private static boolean isJobBesideClients(Annotated limit) {
        Class<?> type = limit.type();
        return limit.onType()
                && Caller.isOnlyScheduled(type, limit.method())
                && !Annotations.of(type).keySet().stream().allMatch(method -> Caller.isOnlyScheduled(type, method));
    }

    private Declaration declaration(Annotated limit, String name) {
        RateLimited annotation = limit.annotation();
        String strategy = at(limit, () -> resolve(annotation.strategy()));
        return new Declaration(
                name,
                limit.place(),
                annotation.max() == RateLimited.UNSET ? null : annotation.max(),
                window(limit),
                strategy.isEmpty() ? null : strategy,
                annotation.charge(),
                annotation.onOutage() == OnOutage.DEFAULT ? null : annotation.onOutage(),
                Handlers.hiddenFailure(limit),
                annotation.outbound() || HttpClients.isClient(limit.type()),
                !annotation.actualCost().isEmpty());
    }

    private @Nullable Window window(Annotated limit) {
        String window = limit.annotation().window();
        return window.isEmpty() ? null : Durations.window(resolve(window), zone);
    }

    private String resolve(String text) {
        try {
            return environment.resolveRequiredPlaceholders(text);
        } catch (IllegalArgumentException e) {
            throw new InvalidLimitException(
                    e.getMessage() + ".", "Set that property, or give the placeholder a default.");
        }
    }

    private static <T extends @Nullable Object> T at(Annotated limit, Supplier<T> work) {
        try {
            return work.get();
        } catch (InvalidLimitException e) {
            throw e.at(limit.place());
        }
    }
}
