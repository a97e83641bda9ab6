package io.limiter.web;

import io.limiter.InvalidLimitException;
import io.limiter.engine.Enforcer;
import io.limiter.limits.ConfiguredLimit;
import io.limiter.limits.LimitCatalog;
import io.limiter.limits.LimitRegistry;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.ConfigurableBeanFactory;
import org.springframework.context.expression.BeanFactoryResolver;
import org.springframework.expression.spel.support.StandardEvaluationContext;
import org.springframework.expression.spel.support.StandardTypeLocator;
import org.springframework.http.server.PathContainer;
import org.springframework.util.StringUtils;
import org.springframework.web.util.pattern.PathPattern;

/** The limits that properties apply to requests, by path or by login. Both web stacks ask it which a request meets. */
public final class PathLimits implements LimitCatalog.RequestAdapter {

    private static final Log LOG = LogFactory.getLog(PathLimits.class);

    private final StandardEvaluationContext shared = new StandardEvaluationContext();
    private final Enforcer enforcer;
    private final LimitRegistry registry;
    private final LoginGuard logins;
    private final ConfigurableBeanFactory beans;
    private final String contextPath;
    private volatile InForce inForce = new InForce(Set.of(), Map.of());

    /** Where a limit is enforced. All limits that a request meets at one stage are one stack. */
    public enum Stage {
        BEFORE_SECURITY,
        LOGIN,
        AFTER_SECURITY
    }

    /** Puts the limits of {@link Stage#LOGIN} in front of the application's password checks. */
    @FunctionalInterface
    public interface LoginGuard {

        /** Returns false if the application has no login to guard. It may be called again. */
        boolean install(PathLimits limits);
    }

    /** A limit that applies to a request. {@code path} is in normal form, and {@code captured} is from the pattern. */
    record Match(PathLimit limit, RequestLine line, String path, Map<String, String> captured) {}

    /** {@code rank} is the order in which they were written. */
    private record Route(PathLimit limit, PathPattern pattern, int rank) {}

    private record InForce(Set<String> names, Map<Stage, PathIndex<Route>> routes) {}

    /** {@code contextPath} is the application's, or empty. */
    public PathLimits(
            Enforcer enforcer,
            LimitRegistry registry,
            LoginGuard logins,
            ConfigurableBeanFactory beans,
            String contextPath) {
        this.enforcer = enforcer;
        this.registry = registry;
        this.logins = logins;
        this.beans = beans;
        this.contextPath = StringUtils.trimTrailingCharacter(contextPath.strip(), '/');
        shared.setBeanResolver(new BeanFactoryResolver(beans));
        shared.setTypeLocator(new StandardTypeLocator(beans.getBeanClassLoader()));
    }

    @Override
    public Runnable prepare(Map<String, ConfiguredLimit> limits, boolean allBeansPresent) {
        Map<Stage, PathIndex<Route>> routes = new EnumMap<>(Stage.class);
        int rank = 0;
        for (Map.Entry<String, ConfiguredLimit> entry : limits.entrySet()) {
            PathLimit limit = new PathLimit(entry.getKey(), entry.getValue(), beans, shared);
            if (limit.stage() == Stage.LOGIN
                    && !logins.install(this)
                    && allBeansPresent
                    && entry.getValue().enabled()) {
                throw new InvalidLimitException(
                        "limiter.limits." + limit.name()
                                + ".logins is true, but the application has no form or Basic login of Spring Security.",
                        "For a login endpoint of your own, use paths or @RateLimited, with charge on-failure.");
            }
            for (PathPattern pattern : limit.selector().paths()) {
                warnOfContextPath(limit, pattern.getPatternString());
                routes.computeIfAbsent(limit.stage(), _ -> new PathIndex<>())
                        .add(pattern.getPatternString(), new Route(limit, pattern, rank++));
            }
        }
        InForce next = new InForce(Set.copyOf(limits.keySet()), routes);
        return () -> inForce = next;
    }

    /** Whether any limit is enforced at this stage. */
    public boolean uses(Stage stage) {
        return inForce.routes.containsKey(stage);
    }

    /**
     * The limits that a request meets at one stage, or null if there are none.
     *
     * @param firstVisit sets a request attribute, and tells whether it was new. A request that is dispatched again thus
     *     skips the limits that have already counted or excluded it.
     */
    public @Nullable LimitedRequest match(Stage stage, RequestLine line, Predicate<String> firstVisit) {
        List<Match> matches = matches(stage, line, firstVisit);
        return matches.isEmpty() ? null : new LimitedRequest(this, matches);
    }

    /** The names of the path limits on a template such as <code>/users/{id}</code>, which has no context path. */
    public List<String> limitsOf(String method, String template) {
        List<PathContainer> spellings = PathSpellings.of(template, "");
        List<Route> candidates = new ArrayList<>();
        Stream.of(Stage.BEFORE_SECURITY, Stage.AFTER_SECURITY)
                .flatMap(stage -> Stream.ofNullable(inForce.routes.get(stage)))
                .forEach(index -> spellings.forEach(path -> index.forEachCandidate(path, candidates::add)));
        return candidates.stream()
                .filter(route -> route.limit.selector().covers(method)
                        && spellings.stream()
                                .filter(PathSelector.forTemplates(route.pattern)::matches)
                                .anyMatch(path -> !route.limit.selector().excludes(path)))
                .map(route -> route.limit.name())
                .distinct()
                .toList();
    }

    Enforcer enforcer() {
        return enforcer;
    }

    boolean isActive(PathLimit limit) {
        return registry.get(limit.name()).isActive();
    }

    boolean isRemoved(PathLimit limit) {
        return !inForce.names.contains(limit.name());
    }

    // A limit matches once for each spelling. The enforcer charges a counter once, however often it is asked for.
    private List<Match> matches(Stage stage, RequestLine line, Predicate<String> firstVisit) {
        PathIndex<Route> index = inForce.routes.get(stage);
        if (index == null) {
            return List.of();
        }
        List<PathContainer> spellings = PathSpellings.of(line.uri(), line.contextPath());
        String normal = spellings.getLast().value();
        List<Match> matches = new ArrayList<>();
        Map<PathLimit, Boolean> isNew = new HashMap<>();
        for (PathContainer path : spellings) {
            List<Route> candidates = new ArrayList<>();
            index.forEachCandidate(path, candidates::add);
            candidates.sort(Comparator.comparingInt(Route::rank));
            PathLimit matched = null;
            for (Route route : candidates) {
                PathLimit limit = route.limit;
                PathPattern.PathMatchInfo found =
                        limit.equals(matched) || !limit.covers(line) ? null : route.pattern.matchAndExtract(path);
                if (found != null) {
                    matched = limit;
                    if (isNew.computeIfAbsent(limit, met -> firstVisit.test(met.attribute()))
                            && !limit.selector().excludes(path)) {
                        matches.add(new Match(limit, line, normal, found.getUriVariables()));
                    }
                }
            }
        }
        return matches;
    }

    private void warnOfContextPath(PathLimit limit, String pattern) {
        if (!contextPath.isEmpty() && (pattern + "/").startsWith(contextPath + "/")) {
            LOG.warn("limiter.limits." + limit.name() + ".paths has " + pattern + ", which applies to " + contextPath
                    + pattern + ". Patterns leave out the context path.");
        }
    }
}
