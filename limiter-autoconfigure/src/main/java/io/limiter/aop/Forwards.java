package io.limiter.aop;

import io.limiter.Charge;
import io.limiter.PermitRequest;
import io.limiter.engine.DefaultAcquisition;
import io.limiter.engine.Permit;
import io.limiter.expression.Request;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Keeps a request from paying again when one handler forwards it to another of the same limit. */
final class Forwards {

    private Forwards() {}

    /** Notes that the permits of this kind stay charged. One that ends with the call, or may yet change, covers no other. */
    static void noteCharged(LimitedCall call, DefaultAcquisition acquisition, Charge charge) {
        Request request = handledBy(call);
        for (int i = 0; request != null && i < acquisition.permits().size(); i++) {
            Permit permit = acquisition.permits().get(i);
            if (permit.limit().charge() == charge
                    && permit.limit().lease() == null
                    && !call.operationOf(permit).expressions().hasActualCost()) {
                request.charged(permit.request());
            }
        }
    }

    /** Whether an earlier handler has paid at least this much on the same counter. */
    static boolean isCharged(LimitedCall call, PermitRequest permits) {
        Request request = handledBy(call);
        if (request != null) {
            for (PermitRequest earlier : request.chargedEarlier()) {
                if (earlier.name().equals(permits.name())
                        && Objects.equals(earlier.key(), permits.key())
                        && earlier.cost() >= permits.cost()) {
                    return true;
                }
            }
        }
        return false;
    }

    private static @Nullable Request handledBy(LimitedCall call) {
        return call.method().callers().contains(Caller.HANDLER_MAPPING) ? call.request() : null;
    }
}
