package io.limiter.engine;

import io.limiter.RateLimiterUnavailableException;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The answer of all of a call's limits.
 *
 * @param rulings of an admitted call, one for each counter; otherwise those that turned it away, longest wait first
 * @param unavailable set if the call is turned away because a counter is out of reach
 */
public record Verdict(
        boolean admitted, List<Ruling> rulings, @Nullable RateLimiterUnavailableException unavailable) {

    /** For a call to which no limit applies. */
    public static final Verdict UNLIMITED = admit(List.of());

    private static final Comparator<Ruling> LONGEST_WAIT_FIRST =
            Comparator.comparingLong(Ruling::retryMillis).reversed();

    static Verdict admit(List<Ruling> rulings) {
        return new Verdict(true, rulings, null);
    }

    /** Takes over the list, and drops from it the limits that had room. */
    static Verdict refuse(List<Ruling> rulings, @Nullable RateLimiterUnavailableException unavailable) {
        rulings.removeIf(Ruling::allowed);
        rulings.sort(LONGEST_WAIT_FIRST);
        return new Verdict(false, rulings, unavailable);
    }

    /** The only ruling of a call with one limit, or the refusal with the longest wait. */
    public Ruling first() {
        return rulings.get(0);
    }
}
