package io.limiter.limits;

import io.limiter.InvalidLimitException;
import io.limiter.Window;
import java.time.Duration;
import java.time.ZoneId;
import java.util.Locale;
import java.util.regex.Pattern;
import org.springframework.boot.convert.DurationStyle;

/** Reads windows and durations in Spring Boot's styles, and refuses the spellings that could mean two things. */
public final class Durations {

    private static final Pattern BARE_NUMBER = Pattern.compile("[+-]?\\d+");
    private static final Pattern CAPITAL_M = Pattern.compile("[+-]?\\d+M");

    private Durations() {}

    public static Window window(String text, ZoneId zone) {
        return switch (Names.relaxed(text)) {
            case "calendarday" -> Window.calendarDay(zone);
            case "calendarmonth" -> Window.calendarMonth(zone);
            default -> Window.of(parse(text, "window"));
        };
    }

    /** {@code what} names the setting, for the message. */
    public static Duration parse(String text, String what) {
        String value = text.strip();
        String named = "The " + what + " '" + value + "'";
        if (value.equals("0")) {
            return Duration.ZERO;
        }
        if (BARE_NUMBER.matcher(value).matches()) {
            throw new InvalidLimitException(
                    named + " is ambiguous: it has no unit.", "Write " + value + "s or " + value + "ms.");
        }
        if (CAPITAL_M.matcher(value).matches()) {
            throw new InvalidLimitException(
                    named + " is ambiguous: minutes or months?",
                    "Write " + value.toLowerCase(Locale.ROOT) + " for minutes; for a month, 30d or calendar-month.");
        }
        try {
            return DurationStyle.detectAndParse(value);
        } catch (IllegalArgumentException | ArithmeticException _) {
            throw new InvalidLimitException(
                    named + " is not a duration.", "Write it like 500ms, 10s, 1m, 2h, 30d or PT1H.");
        }
    }
}
