package io.limiter.web;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.http.server.PathContainer;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

class PathIndexTest {

    private static String join(Random random, List<String> segments, List<String> ends) {
        return Stream.generate(() -> "/" + segments.get(random.nextInt(segments.size())))
                        .limit(random.nextInt(4))
                        .collect(Collectors.joining())
                + ends.get(random.nextInt(ends.size()));
    }

    private static List<String> candidates(PathIndex<String> index, PathContainer path) {
        List<String> found = new ArrayList<>();
        index.forEachCandidate(path, found::add);
        return found;
    }

    @Test
    void itOffersEveryPatternThatMatches() {
        Random random = new Random(12);
        PathPatternParser parser = new PathPatternParser();
        parser.setCaseSensitive(false);
        PathIndex<String> index = new PathIndex<>();
        List<PathPattern> patterns = Stream.generate(() -> join(
                        random, List.of("a", "B", "ab", "*", "a*", "?"), List.of("/a", "/", "/**", "/{*r}", "/{v}")))
                .limit(300)
                .map(parser::parse)
                .toList();
        patterns.forEach(pattern -> index.add(pattern.getPatternString(), pattern.getPatternString()));
        for (int i = 0; i < 1000; i++) {
            String uri = join(random, List.of("a", "A", "b", "%61b", "a;x=1", "..", "c"), List.of("/a", "/", "/b"));
            for (PathContainer path : PathSpellings.of(uri, "")) {
                assertThat(candidates(index, path))
                        .as(uri)
                        .containsAll(patterns.stream()
                                .filter(pattern -> pattern.matches(path))
                                .map(PathPattern::getPatternString)
                                .toList());
            }
        }
    }

    @Test
    void ofAThousandPatternsItOffersOnlyThoseOnTheWay() {
        PathIndex<String> index = new PathIndex<>();
        for (int i = 0; i < 1000; i++) {
            index.add((i % 2 == 0 ? "/api/" : "/{tenant}/") + "r" + i + "/**", "r" + i);
        }
        assertThat(candidates(index, PathContainer.parsePath("/api/other"))).isEmpty();
        assertThat(candidates(index, PathContainer.parsePath("/api/r7/x"))).containsExactly("r7");
    }

    @ParameterizedTest
    @CsvSource({
        "/app/a/b, /a/b",
        "/app, /",
        "/app//a/./b/, /a/b",
        "/app/a;x=%zz/%62, /a/b",
        "/app/a%2Fb, /a/b",
        "/app/../app/a, /a",
        "/%61pp/a, /a",
        "/app/a/%zz, /a/%zz",
        "/app/%2561, /%61"
    })
    void aPathHasOneNormalForm(String uri, String normal) {
        assertThat(PathSpellings.of(uri, "/app"))
                .last()
                .extracting(PathContainer::value)
                .isEqualTo(normal);
    }
}
