package io.limiter.limits;

import io.limiter.Charge;
import io.limiter.OnOutage;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the properties say about one limit. Null is what they leave open. Each method is the property of its name. */
public interface ConfiguredLimit {

    @Nullable
    Long max();

    @Nullable
    String window();

    @Nullable
    String strategy();

    @Nullable
    Long burst();

    Map<String, Long> plans();

    @Nullable
    Charge charge();

    @Nullable
    Duration penalty();

    @Nullable
    Duration maxWait();

    @Nullable
    OnOutage onOutage();

    boolean shadow();

    boolean prefetch();

    @Nullable
    Boolean headers();

    boolean enabled();

    boolean programmatic();
}
