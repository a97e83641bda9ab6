package io.limiter.limits;

import io.limiter.Decision;
import java.util.LinkedHashMap;
import java.util.Map;

/** A decision as plain values, which every JSON library writes alike. The key is left out: it may be a secret. */
public final class Usage {

    private Usage() {}

    /** Has no {@code retryAfterMillis} where no wait can help. */
    public static Map<String, Object> of(Decision decision) {
        Map<String, Object> usage = new LinkedHashMap<>();
        usage.put("limit", decision.limit().name());
        usage.put("allowed", decision.allowed());
        usage.put("max", decision.max());
        usage.put("remaining", decision.remaining());
        if (!decision.retryAfter().equals(Decision.NEVER)) {
            usage.put("retryAfterMillis", decision.retryAfter().toMillis());
        }
        usage.put("resetAfterMillis", decision.resetAfter().toMillis());
        return usage;
    }
}
