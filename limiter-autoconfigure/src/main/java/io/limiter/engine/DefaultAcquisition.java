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
public record DefaultAcquisition(
        boolean admitted, List<Permit> rulings, @Nullable RateLimiterUnavailableException unavailable) {

    /** For a call to which no limit applies. */
    public static final DefaultAcquisition UNLIMITED = admit(List.of());

    private static final Comparator<Permit> LONGEST_WAIT_FIRST =
            Comparator.comparingLong(Permit::retryMillis).reversed();

    static DefaultAcquisition admit(List<Permit> rulings) {
        return new DefaultAcquisition(true, rulings, null);
    }

    /** Takes over the list, and drops from it the limits that had room. */
    static DefaultAcquisition refuse(List<Permit> rulings, @Nullable RateLimiterUnavailableException unavailable) {
        rulings.removeIf(Permit::allowed);
        rulings.sort(LONGEST_WAIT_FIRST);
        return new DefaultAcquisition(false, rulings, unavailable);
    }

    /** The only ruling of a call with one limit, or the refusal with the longest wait. */
    public Permit first() {
        return rulings.get(0);
    }
}
