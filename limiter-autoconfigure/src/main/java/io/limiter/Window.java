package io.limiter;

import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;

/** The span over which a limit counts. Its {@code toString} is the shortest spelling, such as {@code 90s}. */
public sealed interface Window {

    /** The longest window, penalty or wait. */
    Duration LONGEST = Duration.ofDays(3650);

    /** A window of a fixed length: whole milliseconds, from 1 ms to {@link #LONGEST}. */
    static Window of(Duration length) {
        return new Timed(length);
    }

    /** Ends at each midnight in the zone. */
    static Window calendarDay(ZoneId zone) {
        return new Calendar(ChronoUnit.DAYS, zone);
    }

    /** Ends as each month begins in the zone. */
    static Window calendarMonth(ZoneId zone) {
        return new Calendar(ChronoUnit.MONTHS, zone);
    }

    /** The length; for a calendar window, that of an average one. */
    Duration length();

    /** When a window that opens at this time ends, both in epoch milliseconds. */
    long endMillis(long startMillis);

    /** See {@link Window#of}. */
    record Timed(Duration length) implements Window {

        public Timed {
            if (length.compareTo(Duration.ofMillis(1)) < 0
                    || length.compareTo(LONGEST) > 0
                    || length.toNanosPart() % 1_000_000 != 0) {
                throw new InvalidLimitException(
                        "The window " + length + " is out of range.", "Use whole milliseconds, from 1ms to 3650d.");
            }
        }

        @Override
        public long endMillis(long startMillis) {
            return startMillis + length.toMillis();
        }

        @Override
        public String toString() {
            long millis = length.toMillis();
            if (millis % 86_400_000 == 0) {
                return length.toDays() + "d";
            }
            if (millis % 3_600_000 == 0) {
                return length.toHours() + "h";
            }
            if (millis % 60_000 == 0) {
                return length.toMinutes() + "m";
            }
            return millis % 1000 == 0 ? length.toSeconds() + "s" : millis + "ms";
        }
    }

    /** See {@link Window#calendarDay} and {@link Window#calendarMonth}. */
    record Calendar(ChronoUnit unit, ZoneId zone) implements Window {

        public Calendar {
            if (unit != ChronoUnit.DAYS && unit != ChronoUnit.MONTHS) {
                throw new InvalidLimitException("There is no calendar window of " + unit + ".", "Use DAYS or MONTHS.");
            }
        }

        @Override
        public Duration length() {
            return unit.getDuration();
        }

        @Override
        public long endMillis(long startMillis) {
            LocalDate day = LocalDate.ofInstant(Instant.ofEpochMilli(startMillis), zone);
            LocalDate first = unit == ChronoUnit.MONTHS ? day.withDayOfMonth(1) : day;
            return first.plus(1, unit).atStartOfDay(zone).toInstant().toEpochMilli();
        }

        @Override
        public String toString() {
            return unit == ChronoUnit.MONTHS ? "calendar-month" : "calendar-day";
        }
    }
}
