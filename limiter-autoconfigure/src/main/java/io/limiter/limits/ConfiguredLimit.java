package io.limiter.limits;

import io.limiter.Charge;
import io.limiter.OnOutage;
import java.time.Duration;
import java.util.List;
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

    @Nullable
    Boolean prefetch();

    @Nullable
    Boolean headers();

    boolean enabled();

    boolean programmatic();

    @Nullable
    Duration lease();

    @Nullable
    Boolean outbound();

    List<String> paths();

    List<String> excludePaths();

    List<String> methods();

    boolean logins();

    @Nullable
    String key();

    @Nullable
    String cost();

    @Nullable
    String condition();

    @Nullable
    String plan();

    @Nullable
    String maxFrom();

    @Nullable
    String message();

    /** Whether it applies to HTTP requests by itself, with no annotation. */
    default boolean appliesToRequests() {
        return logins() || !paths().isEmpty();
    }
}
