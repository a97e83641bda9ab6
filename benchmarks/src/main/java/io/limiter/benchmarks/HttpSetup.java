package io.limiter.benchmarks;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** How {@link HttpApp} is started, and what is measured on it. The first case has no limit. */
record HttpSetup(String title, List<String> arguments, List<Case> cases) {

    static final int SPENT_MAX = 100;

    private static final Map<String, Integer> MAX_BY_PATH = Map.of("open", 1_000_000_000, "spent", SPENT_MAX);
    private static final String NO_PEER = "--bucket4j.enabled=false";

    /** {@code patterns} is how many path limits to put in force first, none of which matches. */
    record Case(
            String title, String path, int keys, @Nullable Integer patterns) {

        Case(String title, String path, int keys) {
            this(title, path, keys, null);
        }
    }

    private enum Stack {
        MVC("MVC", "", "servlet", "servlet", "getParameter('user')"),
        WEBFLUX("WebFlux", "/mono", "reactive", "webflux", "getQueryParams().getFirst('user')");

        final String title;
        final String root;
        final String argument;
        final String peerFilter;
        final String peerKey;

        Stack(String title, String root, String type, String peerFilter, String peerKey) {
            this.title = title;
            this.root = root;
            this.argument = "--spring.main.web-application-type=" + type;
            this.peerFilter = peerFilter;
            this.peerKey = peerKey;
        }
    }

    /** The set-ups that are measured together, by the name that selects them. Where there are two, the peer is first. */
    static Map<String, List<HttpSetup>> races() {
        Map<String, List<HttpSetup>> races = new LinkedHashMap<>();
        List<Case> mvc = new ArrayList<>(cases("/none", "/ours"));
        mvc.add(new Case(Load.HOT.title() + ", `prefetch: false`", "/ours/no-prefetch", 1));
        mvc.add(new Case("No limit, but a sleep of 0.5 ms", "/none/sleep", Load.MANY.keys()));
        races.put("mvc", List.of(new HttpSetup("MVC, annotation", List.of(NO_PEER), mvc)));
        races.put(
                "webflux",
                List.of(new HttpSetup(
                        "WebFlux, annotation",
                        List.of(NO_PEER, Stack.WEBFLUX.argument),
                        cases("/mono/none", "/mono"))));
        races.put(
                "virtual",
                List.of(new HttpSetup(
                        "MVC on virtual threads, annotation",
                        List.of(NO_PEER, "--spring.threads.virtual.enabled=true"),
                        cases("/none", "/ours"))));
        for (Stack stack : Stack.values()) {
            String name = stack.name().toLowerCase(Locale.ROOT);
            races.put("paths-" + name, List.of(bucket4j(stack), pathLimits(stack)));
            races.put("patterns-" + name, List.of(patterns(stack)));
        }
        return races;
    }

    private static List<Case> cases(String unlimited, String limited) {
        return List.of(
                new Case("No limit", unlimited, Load.MANY.keys()),
                new Case(Load.MANY.title(), limited + "/open", Load.MANY.keys()),
                new Case(Load.HOT.title(), limited + "/open", 1),
                new Case(Load.EXHAUSTED.title(), limited + "/spent", 1));
    }

    private static HttpSetup filtered(Stack stack, String by, List<String> arguments) {
        return new HttpSetup(stack.title + ", " + by, arguments, cases(stack.root + "/none", stack.root + "/filtered"));
    }

    private static HttpSetup pathLimits(Stack stack) {
        List<String> arguments = new ArrayList<>(List.of(NO_PEER, stack.argument));
        MAX_BY_PATH.forEach((path, max) -> {
            String limit = "--limiter.limits.filtered-" + path + ".";
            arguments.addAll(List.of(
                    limit + "paths=" + stack.root + "/filtered/" + path,
                    limit + "key=#params['user']",
                    limit + "max=" + max,
                    limit + "window=30d"));
        });
        return filtered(stack, "path limits", arguments);
    }

    private static HttpSetup bucket4j(Stack stack) {
        List<String> arguments = new ArrayList<>(List.of("--limiter.enabled=false", stack.argument));
        if (stack == Stack.WEBFLUX) {
            arguments.add("--bucket4j.cache-to-use=redis-lettuce");
        }
        List<String> paths = MAX_BY_PATH.keySet().stream().sorted().toList();
        for (int i = 0; i < paths.size(); i++) {
            String filter = "--bucket4j.filters[" + i + "].";
            String bandwidth = filter + "rate-limits[0].bandwidths[0].";
            arguments.addAll(List.of(
                    filter + "id=" + paths.get(i),
                    filter + "cache-name=buckets",
                    filter + "filter-method=" + stack.peerFilter,
                    filter + "url=" + stack.root + "/filtered/" + paths.get(i),
                    filter + "rate-limits[0].cache-key=" + stack.peerKey,
                    bandwidth + "capacity=" + MAX_BY_PATH.get(paths.get(i)),
                    bandwidth + "time=30",
                    bandwidth + "unit=days",
                    bandwidth + "refill-speed=interval"));
        }
        return filtered(stack, "Bucket4j's starter", arguments);
    }

    // Two starts of a server differ by more than the patterns cost, so one server is measured with and without them.
    private static HttpSetup patterns(Stack stack) {
        String path = stack.root + "/none";
        return new HttpSetup(
                stack.title + ", path limits elsewhere",
                List.of(NO_PEER, stack.argument),
                List.of(
                        new Case("No limit", path, Load.MANY.keys(), 0),
                        new Case("1,000 patterns, none matching", path, Load.MANY.keys(), 1000)));
    }
}
