package io.limiter;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class RateLimitTest {

    private final RateLimit.Builder builder = RateLimit.builder("sale").max(5).window(Duration.ofHours(1));

    @Test
    void theDefaultsOfPrefetchAndHeadersFollowANewCharge() {
        RateLimit changed =
                builder.build().toBuilder().charge(Charge.ON_SUCCESS).build();
        assertThat(changed.prefetch()).isFalse();
        assertThat(changed.headers()).isFalse();
        assertThat(changed.toBuilder().charge(Charge.ALWAYS).build()).isEqualTo(builder.build());
    }

    @Test
    void aCopyKeepsSettingsThatDifferFromTheirDefaults() {
        RateLimit off = builder.prefetch(false).headers(false).build();
        RateLimit on =
                builder.charge(Charge.ON_SUCCESS).prefetch(true).headers(true).build();
        assertThat(off.toBuilder().build()).isEqualTo(off);
        assertThat(on.toBuilder().build()).isEqualTo(on);
    }
}
