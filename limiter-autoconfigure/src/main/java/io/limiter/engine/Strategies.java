package io.limiter.engine;

import io.limiter.InvalidLimitException;
import io.limiter.limits.Names;
import io.limiter.spi.CounterStrategy;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The strategies that a limit can name. */
public final class Strategies {

    private final Map<String, StrategyInvoker> routes = new LinkedHashMap<>();

    /** An application's strategy takes the place of a built-in one of the same name. */
    public Strategies(Map<String, CounterStrategy> builtIn, Map<String, CounterStrategy> custom, Threads threads) {
        builtIn.forEach((name, strategy) -> routes.put(Names.relaxed(name), new StrategyInvoker(name, strategy, null)));
        custom.forEach((name, strategy) ->
                routes.put(Names.relaxed(name), new StrategyInvoker(name, strategy, threads.forStrategies())));
    }

    /** The proper spelling of a strategy's name. Throws {@link InvalidLimitException} if there is no such strategy. */
    public String resolve(String name) {
        return route(name).name();
    }

    /** The application's strategies whose last call failed. */
    public List<String> failing() {
        return routes.values().stream()
                .filter(StrategyInvoker::isFailing)
                .map(StrategyInvoker::name)
                .toList();
    }

    StrategyInvoker route(String name) {
        StrategyInvoker route = routes.get(Names.relaxed(name));
        if (route == null) {
            List<String> known =
                    routes.values().stream().map(StrategyInvoker::name).sorted().toList();
            throw new InvalidLimitException(
                    "There is no strategy '" + name + "'.",
                    "Use one of " + known + ", or declare a CounterStrategy bean of that name.");
        }
        return route;
    }
}
