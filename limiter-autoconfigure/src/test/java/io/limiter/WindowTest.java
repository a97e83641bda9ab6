package io.limiter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.limiter.limits.Durations;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WindowTest {

    @ParameterizedTest
    @CsvSource({
        "calendar-day, Europe/Berlin, 2027-03-27T23:00:00Z, 2027-03-28T22:00:00Z",
        "calendar-day, Europe/Berlin, 2027-10-30T22:00:00Z, 2027-10-31T23:00:00Z",
        "calendar-day, America/Havana, 2027-03-13T12:00:00Z, 2027-03-14T05:00:00Z",
        "CALENDAR_DAY, UTC, 2027-01-04T23:59:59.999Z, 2027-01-05T00:00:00Z",
        "calendar-month, UTC, 2027-01-31T12:00:00Z, 2027-02-01T00:00:00Z",
        "calendar-month, UTC, 2027-02-01T00:00:00Z, 2027-03-01T00:00:00Z",
        "calendar-month, UTC, 2028-02-29T00:00:00Z, 2028-03-01T00:00:00Z",
        "calendar-month, UTC, 2027-04-30T00:00:00Z, 2027-05-01T00:00:00Z",
        "calendar-month, Pacific/Auckland, 2027-12-31T11:00:00Z, 2028-01-31T11:00:00Z",
        "calendar-month, America/New_York, 2027-03-01T05:00:00Z, 2027-04-01T04:00:00Z"
    })
    void aCalendarWindowEndsWhenTheNextBegins(String window, ZoneId zone, Instant now, Instant end) {
        assertThat(Durations.window(window, zone).endMillis(now.toEpochMilli())).isEqualTo(end.toEpochMilli());
    }

    @ParameterizedTest
    @CsvSource({"60s, 1m", "PT1H, 1h", "90S, 90s", "' 1500ms ', 1500ms", "24H, 1d", "P30D, 30d"})
    void everySpellingOfALengthIsOneWindow(String typed, String shortest) {
        assertThat(Durations.window(typed, ZoneOffset.UTC)).hasToString(shortest);
    }

    @ParameterizedTest
    @CsvSource({
        "60, no unit",
        "1M, minutes or months",
        "0s, out of range",
        "-1m, out of range",
        "1500us, out of range",
        "4000d, out of range",
        "1 minute, not a duration",
        "99999999999999999d, not a duration"
    })
    void aBadWindowIsRefusedWithItsCause(String typed, String cause) {
        assertThatThrownBy(() -> Durations.window(typed, ZoneOffset.UTC))
                .isInstanceOf(InvalidLimitException.class)
                .hasMessageContaining(cause);
    }
}
