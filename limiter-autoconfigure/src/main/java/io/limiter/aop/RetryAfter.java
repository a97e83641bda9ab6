package io.limiter.aop;

import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads a provider's {@code Retry-After} header, which holds seconds or a date. */
final class RetryAfter {

    private static final Pattern SECONDS = Pattern.compile("\\d+(\\.\\d+)?");

    /** HTTP's date format, and the two older ones that a client must still accept. */
    private static final List<DateTimeFormatter> DATES = List.of(
            DateTimeFormatter.RFC_1123_DATE_TIME,
            DateTimeFormatter.ofPattern("EEEE, dd-MMM-yy HH:mm:ss zzz", Locale.US),
            DateTimeFormatter.ofPattern("EEE MMM ppd HH:mm:ss yyyy", Locale.US).withZone(ZoneOffset.UTC));

    private RetryAfter() {}

    /**
     * How long to wait. Null if the header is missing or unreadable, or names no time to come.
     *
     * @param sent the reply's {@code Date} header. A date counts from there, since the provider's clock may differ.
     */
    static @Nullable Duration parse(@Nullable String header, @Nullable String sent, Instant now) {
        double millis = 0;
        Instant until;
        if (header != null && SECONDS.matcher(header.strip()).matches()) {
            millis = Double.parseDouble(header) * 1000;
        } else if ((until = date(header)) != null) {
            millis = Duration.between(Objects.requireNonNullElse(date(sent), now), until)
                    .toMillis();
        }
        return millis <= 0 ? null : Duration.ofMillis((long) Math.ceil(millis));
    }

    private static @Nullable Instant date(@Nullable String text) {
        for (int i = 0; text != null && i < DATES.size(); i++) {
            try {
                return ZonedDateTime.parse(text.strip(), DATES.get(i)).toInstant();
            } catch (DateTimeParseException _) {
                // The next may fit.
            }
        }
        return null;
    }
}
