package io.limiter.autoconfigure;

import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.UnaryOperator;

/** A list as one property source gives it: as numbered items, as comma-separated text, or as both. */
final class ListValue {

    private final SortedMap<Integer, String> texts = new TreeMap<>();

    ListValue(int index, String text) {
        texts.put(index, text);
    }

    void addAll(ListValue more) {
        more.texts.forEach((index, text) -> texts.merge(index, text, (first, second) -> first + "," + second));
    }

    /** The items, trimmed. A comma within braces belongs to its item, as in the pattern <code>/{id:\d{1,3}}</code>. */
    List<String> items(UnaryOperator<String> placeholders) {
        List<String> items = new ArrayList<>();
        for (String written : texts.values()) {
            String text = placeholders.apply(written);
            int start = 0;
            int depth = 0;
            for (int i = 0; i < text.length(); i++) {
                char c = text.charAt(i);
                if (c == '{' || c == '}') {
                    depth += c == '{' ? 1 : -1;
                } else if (depth == 0 && (c == ',' || c == '\n')) {
                    items.add(text.substring(start, i));
                    start = i + 1;
                }
            }
            items.add(text.substring(start));
        }
        return items.stream().map(String::strip).filter(item -> !item.isEmpty()).toList();
    }
}
