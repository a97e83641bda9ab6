package io.limiter.benchmarks;

import com.google.errorprone.annotations.FormatMethod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** Bars of decisions a second. Each workload has its own scale. */
final class Chart {

    private static final int ROW = 20;
    private static final int LABELS = 250;
    private static final int BARS = 400;

    private final StringBuilder shapes = new StringBuilder();
    private int height = ROW / 2;

    void add(String title, List<Race.Result> results) {
        double most = results.stream().mapToDouble(Race.Result::perSecond).max().orElseThrow();
        height += ROW;
        shape("<text x='12' y='%d' font-weight='bold'>%s</text>", height, title);
        for (Race.Result result : results) {
            height += ROW;
            long width = Math.max(1, Math.round(BARS * result.perSecond() / most));
            shape(
                    "<text x='%d' y='%d' text-anchor='end'>%s</text>",
                    LABELS - 8, height, Suite.label(result.contender()).replace("`", ""));
            shape(
                    "<rect x='%d' y='%d' width='%d' height='14' fill='%s'/>",
                    LABELS, height - 12, width, result.contender().contains("/") ? "#12805c" : "#a7b0bd");
            shape("<text x='%d' y='%d'>%,.0f/s</text>", LABELS + width + 6, height, result.perSecond());
        }
        height += ROW / 2;
    }

    void publish() throws IOException {
        Files.writeString(
                Path.of("docs/performance.svg"),
                "<svg xmlns='http://www.w3.org/2000/svg' width='750' height='" + (height + ROW / 2)
                        + "' font-family='sans-serif' font-size='13'>\n<rect width='100%' height='100%' fill='#fff'/>\n"
                        + shapes + "</svg>\n");
    }

    @FormatMethod
    private void shape(String format, Object... values) {
        shapes.append(String.format(Locale.ROOT, format, values)).append('\n');
    }
}
