package io.limiter.limits;

import static java.util.Objects.requireNonNull;

import io.limiter.InvalidLimitException;
import io.limiter.spi.CounterStrategy;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/** The strategies that a limit can name. */
public final class Strategies {

    private final Map<String, StrategyInvoker> invokers = new LinkedHashMap<>();
    private final Map<String, StrategyInvoker> builtIn = new HashMap<>();

    /** An application's strategy takes the place of a built-in one of the same name. {@code pools} makes its threads. */
    public Strategies(
            Map<String, CounterStrategy> builtIn, Map<String, CounterStrategy> custom, Supplier<Executor> pools) {
        builtIn.forEach((name, strategy) -> this.builtIn.put(name, new StrategyInvoker(name, strategy, null)));
        this.builtIn.forEach((name, invoker) -> invokers.put(Names.relaxed(name), invoker));
        custom.forEach(
                (name, strategy) -> invokers.put(Names.relaxed(name), new StrategyInvoker(name, strategy, pools)));
    }

    /** The built-in strategy that counts in fixed windows with the Redis rights of the atomic ones, or of the plain. */
    StrategyInvoker simplest(boolean atomic) {
        return requireNonNull(builtIn.get(atomic ? "fixed-window" : "ttl-repair"));
    }

    /** The proper spelling of a strategy's name. Throws {@link InvalidLimitException} if there is no such strategy. */
    public String resolve(String name) {
        return invoker(name).name();
    }

    /** The application's strategies whose last call failed. */
    public List<String> failing() {
        return invokers.values().stream()
                .filter(StrategyInvoker::isFailing)
                .map(StrategyInvoker::name)
                .toList();
    }

    StrategyInvoker invoker(String name) {
        StrategyInvoker invoker = invokers.get(Names.relaxed(name));
        if (invoker == null) {
            List<String> known = invokers.values().stream()
                    .map(StrategyInvoker::name)
                    .sorted()
                    .toList();
            throw new InvalidLimitException(
                    "There is no strategy '" + name + "'.",
                    "Use one of " + known + ", or declare a CounterStrategy bean of that name.");
        }
        return invoker;
    }
}
