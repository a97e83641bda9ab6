package io.limiter.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** A Markdown table. A value that repeats in the first column is written once. */
final class Table {

    private static final Path PAGE = Path.of("docs/performance.md");

    private final StringBuilder text = new StringBuilder();
    private Object group = "";

    Table(String... headings) {
        text.append("| ")
                .append(String.join(" | ", headings))
                .append(" |\n|")
                .append("---|".repeat(headings.length))
                .append('\n');
    }

    void add(Object first, Object... rest) {
        text.append("| ").append(first.equals(group) ? "" : first);
        group = first;
        for (Object cell : rest) {
            String format = cell instanceof Long
                    ? "%,d"
                    : cell instanceof Double number ? (number < 10 ? "%.2f" : "%,.0f") : "%s";
            text.append(" | ").append(String.format(Locale.ROOT, format, cell));
        }
        text.append(" |\n");
    }

    /** Puts this table in place of the one between the page's markers of that name. */
    void publish(String name) throws IOException {
        String start = "<!-- " + name + " -->\n";
        String page = Files.readString(PAGE);
        int from = page.indexOf(start);
        Programs.check(from >= 0, PAGE + " has no marker " + start);
        Files.writeString(
                PAGE, page.substring(0, from) + start + text + page.substring(page.indexOf("<!-- end -->", from)));
    }

    @Override
    public String toString() {
        return text.toString();
    }
}
