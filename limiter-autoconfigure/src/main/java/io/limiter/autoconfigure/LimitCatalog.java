package io.limiter.autoconfigure;

import io.limiter.InvalidLimitException;
import io.limiter.RateLimit;
import io.limiter.aop.Declaration;
import io.limiter.aop.LimitedMethods;
import io.limiter.engine.ActiveLimit;
import io.limiter.engine.LimitRegistry;
import io.limiter.engine.Strategies;
import io.limiter.limits.Durations;
import io.limiter.limits.Names;
import io.limiter.limits.Spelling;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Makes each limit from the defaults, its annotations and its properties, of which the later win. */
final class LimitCatalog implements LimitedMethods.Catalog {

    private final Map<String, List<Declaration>> declared = new ConcurrentHashMap<>();
    private final Lock changing = new ReentrantLock();
    private final Strategies strategies;
    private final LimitRegistry limits;
    private LimiterProperties properties;

    /** What was last made here. A limit is put in force only when that changes, so tuning from code survives. */
    private final Map<String, RateLimit> made = new HashMap<>();

    LimitCatalog(LimiterProperties properties, Strategies strategies, LimitRegistry limits) {
        this.properties = properties;
        this.strategies = strategies;
        this.limits = limits;
    }

    @Override
    public void declare(List<Declaration> declarations) {
        locked(() -> {
            for (Declaration declaration : declarations) {
                List<Declaration> known =
                        declared.computeIfAbsent(declaration.name(), name -> new CopyOnWriteArrayList<>());
                if (!known.contains(declaration)) {
                    known.add(declaration);
                }
            }
            apply(properties);
        });
    }

    @Override
    public Supplier<ActiveLimit> follow(String name) {
        return limits.follow(name);
    }

    /** Call once every annotation is known. */
    void checkComplete() {
        locked(() -> checkAllNamed(properties));
    }

    /** Applies all of the new values or, if one is invalid, none. */
    void refresh(LimiterProperties next) {
        locked(() -> {
            checkAllNamed(next);
            apply(next);
        });
    }

    List<String> methodsOf(String name) {
        return declared.getOrDefault(name, List.of()).stream()
                .map(Declaration::place)
                .distinct()
                .sorted()
                .toList();
    }

    private void apply(LimiterProperties next) {
        try {
            strategies.resolve(next.strategy());
        } catch (InvalidLimitException e) {
            throw e.at("limiter.strategy");
        }
        Set<String> names = new TreeSet<>(declared.keySet());
        Map<String, LimiterProperties.Limit> configured = new HashMap<>();
        Map<String, List<String>> annotated = annotatedByRelaxedName();
        next.limits().forEach((name, settings) -> {
            configured.put(Names.relaxed(name), settings);
            if (settings.programmatic() && !annotated.containsKey(Names.relaxed(name))) {
                names.add(name);
            }
        });
        List<ActiveLimit> changed = names.stream()
                .map(name -> make(name, configured.get(Names.relaxed(name)), next))
                .filter(rule -> !rule.limit().equals(made.get(rule.limit().name())))
                .toList();
        limits.install(changed);
        changed.forEach(rule -> made.put(rule.limit().name(), rule.limit()));
        properties = next;
    }

    private ActiveLimit make(String name, LimiterProperties.@Nullable Limit settings, LimiterProperties general) {
        List<Declaration> declarations = declared.getOrDefault(name, List.of());
        try {
            RateLimit.Builder limit = RateLimit.builder(name).strategy(general.strategy());
            agreed(declarations, "max", Declaration::max).ifPresent(limit::max);
            agreed(declarations, "window", Declaration::window).ifPresent(limit::window);
            agreed(declarations, "strategy", one -> one.strategy() == null ? null : strategies.resolve(one.strategy()))
                    .ifPresent(limit::strategy);
            agreed(declarations, "charge", Declaration::charge).ifPresent(limit::charge);
            agreed(declarations, "onOutage", Declaration::onOutage).ifPresent(limit::onOutage);
            if (settings != null) {
                override(limit, settings, general.zone());
            }
            return limits.check(limit.build());
        } catch (InvalidLimitException e) {
            List<String> places = new ArrayList<>(methodsOf(name));
            if (settings != null) {
                places.add("limiter.limits." + name);
            }
            throw e.at("Limit '" + name + "' at " + String.join(" and ", places));
        }
    }

    private static void override(RateLimit.Builder limit, LimiterProperties.Limit settings, ZoneId zone) {
        Optional.ofNullable(settings.max()).ifPresent(limit::max);
        Optional.ofNullable(settings.window()).ifPresent(window -> limit.window(Durations.window(window, zone)));
        Optional.ofNullable(settings.strategy()).ifPresent(limit::strategy);
        Optional.ofNullable(settings.charge()).ifPresent(limit::charge);
        Optional.ofNullable(settings.penalty()).ifPresent(limit::penalty);
        Optional.ofNullable(settings.maxWait()).ifPresent(limit::maxWait);
        Optional.ofNullable(settings.onOutage()).ifPresent(limit::onOutage);
        Optional.ofNullable(settings.headers()).ifPresent(limit::headers);
        limit.burst(settings.burst())
                .plans(settings.plans())
                .shadow(settings.shadow())
                .prefetch(settings.prefetch())
                .enabled(settings.enabled());
    }

    private static <T> Optional<T> agreed(
            List<Declaration> declarations, String attribute, Function<Declaration, @Nullable T> value) {
        List<T> given = declarations.stream()
                .map(value)
                .filter(Objects::nonNull)
                .distinct()
                .toList();
        if (given.size() > 1) {
            throw new InvalidLimitException(
                    "Its annotations conflict on the " + attribute + ": " + given + ".",
                    "Make them agree, or give each its own name.");
        }
        return given.stream().findFirst();
    }

    // A test slice has only some of the application's beans, so limits of the others look unused there.
    private void checkAllNamed(LimiterProperties next) {
        boolean complete = next.enabled() && next.store() == LimiterProperties.Store.REDIS;
        Map<String, List<String>> annotated = annotatedByRelaxedName();
        next.limits().forEach((name, settings) -> {
            List<String> matches = annotated.getOrDefault(Names.relaxed(name), List.of());
            if (matches.size() > 1) {
                throw new InvalidLimitException(
                        "limiter.limits." + name + " could mean any of " + matches + ".",
                        "Give those limits names that differ in more than letter case and punctuation.");
            }
            if (complete && matches.isEmpty() && !settings.programmatic()) {
                throw new InvalidLimitException(
                        "limiter.limits." + name + " is configured, but no annotation names it.",
                        Spelling.suggest(name, new TreeSet<>(declared.keySet()))
                                + " For a limit that is used from code, set programmatic: true.");
            }
        });
    }

    private Map<String, List<String>> annotatedByRelaxedName() {
        return declared.keySet().stream().sorted().collect(Collectors.groupingBy(Names::relaxed));
    }

    private void locked(Runnable change) {
        changing.lock();
        try {
            change.run();
        } finally {
            changing.unlock();
        }
    }
}
