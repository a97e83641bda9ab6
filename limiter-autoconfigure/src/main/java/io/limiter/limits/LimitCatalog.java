package io.limiter.limits;

import io.limiter.Charge;
import io.limiter.InvalidLimitException;
import io.limiter.RateLimit;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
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
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Makes each limit from the defaults, its annotations and its properties, of which the later win. */
public final class LimitCatalog {

    private final Map<String, List<Declaration>> declared = new ConcurrentHashMap<>();
    private final Lock changing = new ReentrantLock();
    private final Strategies strategies;
    private final LimitRegistry limits;
    private Settings properties;

    /** What was last made here. A limit is put in force only when that changes, so tuning from code survives. */
    private final Map<String, ActiveLimit> made = new HashMap<>();

    /**
     * The properties that make limits.
     *
     * @param strategy of the limits that name none
     * @param allBeansPresent false in a test slice, where the limits of the absent beans look unused
     */
    public record Settings(
            String strategy, ZoneId zone, Map<String, ? extends ConfiguredLimit> limits, boolean allBeansPresent) {}

    public LimitCatalog(Settings properties, Strategies strategies, LimitRegistry limits) {
        this.properties = properties;
        this.strategies = strategies;
        this.limits = limits;
    }

    /** Puts in force the limits that these annotations name, and those that only the properties define. */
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

    /** Call once every annotation is known. */
    public void checkComplete() {
        locked(() -> checkAllNamed(properties));
    }

    /** Applies all of the new values or, if one is invalid, none. */
    public void refresh(Settings next) {
        locked(() -> {
            checkAllNamed(next);
            apply(next);
        });
    }

    /** The methods whose annotations name this limit. */
    public List<String> methodsOf(String name) {
        return declared.getOrDefault(name, List.of()).stream()
                .map(Declaration::place)
                .distinct()
                .sorted()
                .toList();
    }

    private void apply(Settings next) {
        try {
            strategies.resolve(next.strategy());
        } catch (InvalidLimitException e) {
            throw e.at("limiter.strategy");
        }
        Set<String> names = new TreeSet<>(declared.keySet());
        Map<String, ConfiguredLimit> configured = new HashMap<>();
        Map<String, List<String>> annotated = annotatedByRelaxedName();
        next.limits().forEach((name, settings) -> {
            configured.put(Names.relaxed(name), settings);
            if (settings.programmatic() && !annotated.containsKey(Names.relaxed(name))) {
                names.add(name);
            }
        });
        List<ActiveLimit> changed = names.stream()
                .map(name -> make(name, configured.get(Names.relaxed(name)), next))
                .filter(this::isChanged)
                .toList();
        Set<String> removed = new HashSet<>(made.keySet());
        removed.removeAll(names);
        limits.replace(changed, removed);
        made.keySet().removeAll(removed);
        changed.forEach(limit -> made.put(limit.settings().name(), limit));
        properties = next;
    }

    private boolean isChanged(ActiveLimit limit) {
        ActiveLimit before = made.get(limit.settings().name());
        return before == null
                || !before.settings().equals(limit.settings())
                || !before.outcomeWait().equals(limit.outcomeWait());
    }

    private ActiveLimit make(String name, @Nullable ConfiguredLimit settings, Settings general) {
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
            RateLimit built = limit.build();
            if (built.charge() != Charge.ALWAYS) {
                declarations.forEach(declaration -> checkFailuresVisible(declaration, built.charge()));
            }
            return limits.check(built, settings != null && settings.maxWait() != null);
        } catch (InvalidLimitException e) {
            List<String> places = new ArrayList<>(methodsOf(name));
            if (settings != null) {
                places.add("limiter.limits." + name);
            }
            throw e.at("Limit '" + name + "' at " + String.join(" and ", places));
        }
    }

    private static void checkFailuresVisible(Declaration declaration, Charge charge) {
        if (declaration.hiddenFailure() != null) {
            throw new InvalidLimitException(
                    "Charge " + charge + " depends on the outcome, but " + declaration.hiddenFailure() + ".",
                    "Say what a failure is, as in failureIf = \"#result.startsWith('redirect:/login')\". "
                            + "If the method fails only by throwing or by its status, set failureIf = \"false\".");
        }
    }

    private static void override(RateLimit.Builder limit, ConfiguredLimit settings, ZoneId zone) {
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

    private void checkAllNamed(Settings next) {

        Map<String, List<String>> annotated = annotatedByRelaxedName();
        next.limits().forEach((name, settings) -> {
            List<String> matches = annotated.getOrDefault(Names.relaxed(name), List.of());
            if (matches.size() > 1) {
                throw new InvalidLimitException(
                        "limiter.limits." + name + " could mean any of " + matches + ".",
                        "Give those limits names that differ in more than letter case and punctuation.");
            }
            if (next.allBeansPresent() && matches.isEmpty() && !settings.programmatic()) {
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
