package io.limiter.limits;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.Principal;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KeysTest {

    record Seat(String row, int number) {}

    record Room(String floor, int number) {}

    enum Tier {
        PRO {
            @Override
            public String toString() {
                return "a label";
            }
        }
    }

    @Test
    void aScalarIsItsText() {
        Principal ann = () -> "ann";
        assertThat(Stream.of(42, 42L, "42", new StringBuilder("42"), Optional.of(42))
                        .map(Keys::encode))
                .containsOnly("42");
        assertThat(Stream.of(Tier.PRO, ann, LocalDate.of(2027, 1, 4), new java.sql.Date(1), new UUID(0, 1))
                        .map(Keys::encode))
                .containsExactly(
                        "PRO", "ann", "2027-01-04", "1970-01-01T00:00:00.001Z", "00000000-0000-0000-0000-000000000001");
    }

    @Test
    void theStoredSpellingIsFixed() {
        assertThat(Stream.of("a b{}é", Arrays.asList("x", null, 1), new Seat("A", 7), Set.of("b", "a"), "k".repeat(61))
                        .map(Keys::encode))
                .containsExactly(
                        "a%20b%7B%7D%u00E9",
                        "(x,!,1)", "Seat(A,7)", "(a,b)", "#OCgJjaW8TIbASIwiKBx49ebJ2WmfoYyvoxqCVFKFlSk");
    }

    @Test
    void absentKeysAreOneKey() {
        assertThat(Stream.of(null, "", " \t", Optional.empty()).map(Keys::encode))
                .containsOnly(Keys.NONE);
    }

    @Test
    void differentValuesNeverShare() {
        String hashed = Keys.encode("k".repeat(61));
        List<Object> values = Arrays.asList(
                null,
                "!",
                "null",
                "a,b",
                "(a,b)",
                List.of("a", "b"),
                List.of("a,b"),
                List.of("a:b", "c"),
                List.of("a", "b:c"),
                List.of(List.of("a"), "b"),
                List.of(),
                List.of(""),
                Arrays.asList((Object) null),
                "a",
                "A",
                "a ",
                "%20",
                "\uD800",
                "\uD801",
                "?",
                "k".repeat(61),
                "k".repeat(62),
                hashed,
                new Seat("A", 7),
                new Room("A", 7));
        assertThat(values.stream().map(Keys::encode)).doesNotHaveDuplicates();
    }

    @Test
    void randomTextsAndListsNeverShareAndStaySafe() {
        Random random = new Random(7);
        Supplier<String> text = () -> "x"
                + random.ints(random.nextInt(4), 0, 12)
                        .mapToObj(i -> "a,()!%#{}2C\n".substring(i, i + 1))
                        .collect(Collectors.joining());
        Set<Object> values = Stream.<Object>generate(
                        () -> random.nextBoolean() ? text.get() + text.get() : List.of(text.get(), text.get()))
                .limit(20_000)
                .collect(Collectors.toSet());
        assertThat(values.stream().map(Keys::encode).collect(Collectors.toSet()))
                .hasSameSizeAs(values)
                .allMatch(key -> key.matches("[!-z&&[^{}]]{1,60}"));
    }

    @Test
    void whatHasNoValueOfItsOwnIsAnError() {
        List<Object> cycle = new ArrayList<>();
        cycle.add(cycle);
        assertThatThrownBy(() -> Keys.encode(new Object())).hasMessageContaining("no value of its own");
        assertThatThrownBy(() -> Keys.encode(List.of("a", new Object()))).hasMessageContaining("no value of its own");
        assertThatThrownBy(() -> Keys.encode(Map.of("a", 1))).hasMessageContaining("a map is no key");
        assertThatThrownBy(() -> Keys.encode(cycle)).hasMessageContaining("nested");
        assertThatThrownBy(() -> Keys.encode("k".repeat(9 << 20))).hasMessageContaining("longer than");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aHugeKeyIsHashedInConstantMemory(boolean inList) throws NoSuchAlgorithmException {
        int length = 8_000_000;
        String text = "é".repeat(length);
        MessageDigest expected = MessageDigest.getInstance("SHA-256");
        byte[] thousand = "%u00E9".repeat(1000).getBytes(StandardCharsets.US_ASCII);
        expected.update((inList ? "(" : "").getBytes(StandardCharsets.US_ASCII));
        IntStream.range(0, length / 1000).forEach(_ -> expected.update(thousand));
        expected.update((inList ? ",7)" : "").getBytes(StandardCharsets.US_ASCII));
        com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        Keys.encode(List.of("loads the classes".repeat(9)));

        long before = threads.getCurrentThreadAllocatedBytes();
        String key = Keys.encode(inList ? List.of(text, 7) : text);

        assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(100_000);
        assertThat(key).isEqualTo("#" + Base64.getUrlEncoder().withoutPadding().encodeToString(expected.digest()));
    }
}
