package io.limiter.limits;

import io.limiter.Charge;
import io.limiter.InvalidLimitException;
import io.limiter.RateLimit;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ObjectUtils;

/** Makes each limit from the defaults, its annotations and its properties, of which the later win. */
public final class LimitCatalog {

    private final Map<String, List<Declaration>> declared = new ConcurrentHashMap<>();
    private final Lock changing = new ReentrantLock();
    private final Strategies strategies;
    private final LimitRegistry limits;
    private Settings properties;
    private RequestAdapter requests = (_, _) -> () -> {};
    private volatile Map<String, ConfiguredLimit> onRequests = Map.of();
    private boolean complete;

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

    /** Applies limits to HTTP requests. It changes together with the limits, or not at all. */
    @FunctionalInterface
    public interface RequestAdapter {

        /**
         * Checks the limits that have paths or guard logins, and returns the step that puts them in force.
         *
         * @param limits by the name that each has in the registry
         */
        Runnable prepare(Map<String, ConfiguredLimit> limits, boolean allBeansPresent);
    }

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
                        declared.computeIfAbsent(declaration.name(), _ -> new CopyOnWriteArrayList<>());
                if (!known.contains(declaration)) {
                    known.add(declaration);
                }
            }
            apply(properties);
        });
    }

    /** Call once every annotation is known. */
    public void checkComplete() {
        locked(() -> {
            complete = true;
            refresh(properties);
        });
    }

    /** Hands over the limits on requests, once every annotation is known and at each change. */
    public void applyToRequests(RequestAdapter adapter) {
        locked(() -> {
            requests = adapter;
            if (complete) {
                apply(properties);
            }
        });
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

    /** The paths of a limit that applies to requests, after the word "logins" for a login guard. Else empty. */
    public List<String> pathsOf(String name) {
        ConfiguredLimit settings = onRequests.get(name);
        if (settings == null) {
            return List.of();
        }
        return Stream.concat(settings.logins() ? Stream.of("logins") : Stream.empty(), settings.paths().stream())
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
        Map<String, ConfiguredLimit> nextOnRequests = new TreeMap<>();
        Map<String, List<String>> annotated = annotatedByRelaxedName();
        next.limits().forEach((name, settings) -> {
            configured.put(Names.relaxed(name), settings);
            String known =
                    annotated.getOrDefault(Names.relaxed(name), List.of(name)).getFirst();
            if (needsNoAnnotation(settings)) {
                names.add(known);
            }
            if (settings.appliesToRequests()) {
                nextOnRequests.put(known, settings);
            }
        });
        List<ActiveLimit> changed = names.stream()
                .map(name -> make(name, configured.get(Names.relaxed(name)), next))
                .filter(this::isChanged)
                .toList();
        Set<String> removed = new HashSet<>(made.keySet());
        removed.removeAll(names);
        Runnable switchRequests = complete ? requests.prepare(nextOnRequests, next.allBeansPresent()) : () -> {};
        // In this order, a request never asks for a limit that is not yet there.
        limits.replace(changed, Set.of());
        switchRequests.run();
        limits.replace(List.of(), removed);
        made.keySet().removeAll(removed);
        changed.forEach(limit -> made.put(limit.settings().name(), limit));
        onRequests = nextOnRequests;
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
            limit.outbound(declarations.stream().anyMatch(Declaration::outbound));
            if (settings != null) {
                override(limit, settings, general.zone());
            }
            RateLimit built = limit.build();
            if (built.outbound() && settings != null && settings.appliesToRequests()) {
                throw new InvalidLimitException(
                        "It is outbound, but paths and logins are inbound.", "Make it two limits.");
            }
            if (built.charge() != Charge.ALWAYS) {
                declarations.forEach(declaration -> checkFailuresVisible(declaration, built.charge()));
            }
            ActiveLimit active = limits.check(built, settings != null && settings.maxWait() != null);
            if (declarations.stream().anyMatch(Declaration::settles)) {
                active.checkSettles();
                if (settings != null && settings.appliesToRequests() && !settings.logins()) {
                    throw new InvalidLimitException(
                            "Its actualCost cannot settle what a path limit has charged.",
                            "Remove paths, or give the annotation a name of its own.");
                }
            }
            if (settings != null && Boolean.TRUE.equals(settings.prefetch())) {
                active.checkPrefetches();
            }
            return active;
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
                            + "For a ModelAndView, test #result.viewName. "
                            + "If the method fails only by throwing or by its status, set failureIf = \"false\".");
        }
    }

    private static void override(RateLimit.Builder limit, ConfiguredLimit settings, ZoneId zone) {
        Optional.ofNullable(settings.max()).ifPresent(limit::max);
        Optional.ofNullable(settings.window()).ifPresent(window -> limit.window(Durations.window(window, zone)));
        Optional.ofNullable(settings.strategy()).ifPresent(limit::strategy);
        if (settings.logins()) {
            limit.charge(Charge.ON_FAILURE);
        }
        Optional.ofNullable(settings.charge()).ifPresent(limit::charge);
        Optional.ofNullable(settings.penalty()).ifPresent(limit::penalty);
        Optional.ofNullable(settings.maxWait()).ifPresent(limit::maxWait);
        Optional.ofNullable(settings.onOutage()).ifPresent(limit::onOutage);
        Optional.ofNullable(settings.headers()).ifPresent(limit::headers);
        Optional.ofNullable(settings.prefetch()).ifPresent(limit::prefetch);
        Optional.ofNullable(settings.outbound()).ifPresent(limit::outbound);
        limit.burst(settings.burst())
                .lease(settings.lease())
                .plans(settings.plans())
                .shadow(settings.shadow())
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
            checkRequestSettings(name, settings);
            if (next.allBeansPresent() && matches.isEmpty() && !needsNoAnnotation(settings)) {
                throw new InvalidLimitException(
                        "limiter.limits." + name + " is configured, but no annotation names it.",
                        Spelling.suggest(name, new TreeSet<>(declared.keySet()))
                                + " For a limit with no annotation, set paths, logins: true or, if it is used from "
                                + "code, programmatic: true.");
            }
        });
    }

    private static boolean needsNoAnnotation(ConfiguredLimit settings) {
        return settings.programmatic() || settings.appliesToRequests();
    }

    private static void checkRequestSettings(String name, ConfiguredLimit settings) {
        if (settings.appliesToRequests()) {
            return;
        }
        String prefix = "limiter.limits." + name + ".";
        Map<String, @Nullable Object> values = new LinkedHashMap<>();
        values.put("exclude-paths", settings.excludePaths());
        values.put("methods", settings.methods());
        values.put("key", settings.key());
        values.put("cost", settings.cost());
        values.put("condition", settings.condition());
        values.put("plan", settings.plan());
        values.put("max-from", settings.maxFrom());
        values.put("message", settings.message());
        values.forEach((setting, value) -> {
            if (!ObjectUtils.isEmpty(value)) {
                throw new InvalidLimitException(
                        prefix + setting + " would have no effect: the limit has neither paths nor logins.",
                        "Set " + prefix + "paths, or remove it. An annotation takes this from its own attributes.");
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
