package io.limiter.limits;

import io.limiter.Charge;
import io.limiter.OnOutage;
import io.limiter.Window;
import org.jspecify.annotations.Nullable;

/**
 * What an annotation says about the limit that it names. Null is what it leaves open.
 *
 * @param place the method that carries it
 * @param hiddenFailure why the limiter cannot tell this method's failures from its successes, if it cannot
 * @param outbound whether the annotation says so, or stands on an HTTP client
 * @param settles whether it has an actual cost
 */
public record Declaration(
        String name,
        String place,
        @Nullable Long max,
        @Nullable Window window,
        @Nullable String strategy,
        Charge charge,
        @Nullable OnOutage onOutage,
        @Nullable String hiddenFailure,
        boolean outbound,
        boolean settles) {}
