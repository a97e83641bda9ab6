package io.limiter.limits;

import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;

/** Suggests what a misspelt name was meant to be. */
public final class Spelling {

    private static final int MOST_LISTED = 30;

    private Spelling() {}

    /** The known name that is one slip away: a letter added, dropped or changed, or two swapped. */
    public static Optional<String> closest(String name, Collection<String> known) {
        Set<String> shortened = withOneLetterLess(Names.relaxed(name));
        return known.stream()
                .filter(other -> !Collections.disjoint(shortened, withOneLetterLess(Names.relaxed(other))))
                .findFirst();
    }

    public static String suggest(String name, Collection<String> known) {
        return closest(name, known)
                .map(meant -> "Did you mean " + meant + "?")
                .orElseGet(
                        () -> "Known are " + known.stream().limit(MOST_LISTED).toList() + ".");
    }

    private static Set<String> withOneLetterLess(String word) {
        Set<String> words = new HashSet<>(Set.of(word));
        for (int i = 0; i < word.length(); i++) {
            words.add(word.substring(0, i) + word.substring(i + 1));
        }
        return words;
    }
}
