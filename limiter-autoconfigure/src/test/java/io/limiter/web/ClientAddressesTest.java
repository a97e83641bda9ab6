package io.limiter.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.limiter.ClientIpResolver;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

@ExtendWith(OutputCaptureExtension.class)
class ClientAddressesTest {

    private static final String XFF = "X-Forwarded-For";
    private static final List<String> PROXIES = List.of("10.1.2.3/8", " fd00::/8", "192.0.2.1");

    private final ClientAddresses addresses = new ClientAddresses(PROXIES, XFF, 64, List.of());

    /** The request has one header, with a line for each value. */
    private static ClientAddresses.Client resolve(
            ClientAddresses addresses, String peer, String header, String... values) {
        return addresses.resolve(Origin.of(
                new Object(),
                () -> peer,
                name -> name.equalsIgnoreCase(header) ? List.of(values) : List.of(),
                addresses.header()));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "198.51.100.9 | 203.0.113.7 | 198.51.100.9",
                "10.0.0.1 | 203.0.113.7 | 203.0.113.7",
                "10.0.0.1 | 1.1.1.1, 203.0.113.7 | 203.0.113.7",
                "10.0.0.1 | 1.1.1.1; 203.0.113.7,192.0.2.1 | 203.0.113.7",
                "10.0.0.1 | 10.0.0.3, 10.0.0.2 | 10.0.0.3",
                "10.0.0.1 | 203.0.113.7:50001 | 203.0.113.7",
                "10.0.0.1 | [2001:db8::1]:443 | 2001:db8::/64",
                "10.0.0.1 | 2001:0DB8:0:0:ffff::9 | 2001:db8::/64",
                "10.0.0.1 | ::ffff:203.0.113.7 | 203.0.113.7",
                "::ffff:10.0.0.1 | ::FFFF:CB00:7107 | 203.0.113.7",
                "fd00:0:0:0:0:0:0:1%eth0 | 203.0.113.7 | 203.0.113.7",
                "64:ff9b::192.0.2.10 | '' | 192.0.2.10",
                "10.0.0.1 | 64:ff9b::198.51.100.20 | 198.51.100.20",
                "10.0.0.1 | 1.1.1.1, unknown | 10.0.0.1",
                "10.0.0.1 | 1.1.1.1, 203.0.113.* | 10.0.0.1",
                "10.0.0.1 | 1.1.1.1, localhost | 10.0.0.1",
                "10.0.0.1 | '' | 10.0.0.1"
            })
    void theClientIsTheRightmostHopThatIsNotTrusted(String peer, String headers, String client) {
        assertThat(resolve(addresses, peer, XFF, headers.split(";")).key()).isEqualTo(client);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                    forwarded | for=203.0.113.7                                        | 203.0.113.7
                    Forwarded | for=1.1.1.1, proto=https;For="203.0.113.7:80";by=_lb   | 203.0.113.7
                    Forwarded | for="[2001:db8::1]:_p1", for=10.0.0.2                  | 2001:db8::1
                    Forwarded | for="1.1.1.1, for=203.0.113.7                          | 203.0.113.7
                    Forwarded | for=203.0.113.7;host="a,for=1.1.1.1"                   | 203.0.113.7
                    Forwarded | for=203.0.113.7;host="a\\",for=1.1.1.1;b=\\""           | 203.0.113.7
                    Forwarded | for=1.1.1.1, for=unknown                               | 10.0.0.1
                    Forwarded | for=1.1.1.1, proto=https                               | 10.0.0.1
                    X-Real-IP | 203.0.113.7                                            | 203.0.113.7
                    X-Real-IP | 1.1.1.1, 2001:DB8:0::1                                 | 2001:db8::1
                    X-Real-IP | 7                                                      | 10.0.0.1
                    """)
    void anotherHeaderIsReadFromTheRightAndOnlyFromAProxy(String header, String value, String address) {
        ClientAddresses other = new ClientAddresses(PROXIES, header, 64, List.of());
        assertThat(resolve(other, "10.0.0.1", header, value).address()).isEqualTo(address);
        assertThat(resolve(other, "198.51.100.9", header, value).address()).isEqualTo("198.51.100.9");
        assertThat(resolve(other, "10.0.0.1", XFF, "1.1.1.1").address()).isEqualTo("10.0.0.1");
    }

    @ParameterizedTest
    @ValueSource(strings = {"Forwarded", "X-Real-IP"})
    void aProxyThatSendsOnlyAnotherHeaderIsReportedWithItsName(String header, CapturedOutput output) {
        Stream.of("for=1.1.1.1", "1.1.1.2").forEach(value -> resolve(addresses, "10.0.0.1", header, value));
        assertThat(output.getAll()).containsOnlyOnce("limiter.client-ip-header=" + header);
        assertThat(addresses.faults()).singleElement().asString().contains("limiter.client-ip-header=" + header);
    }

    @ParameterizedTest
    @CsvSource({
        "48, [2001:DB8:1:2::9]:443, 2001:db8:1::/48, 2001:db8:1:2::9",
        "128, 2001:db8:0:0:0:0:0:1%eth0, 2001:db8::1/128, 2001:db8::1",
        "64, 2001:0DB8::/64, 2001:db8::/64,",
        "64, ::ffff:cb00:7107, 203.0.113.7, 203.0.113.7",
        "64, 2001:db8::/48,,",
        "64, 10.0.0.0/8,,",
        "64, 123,,",
        "64, 1.5,,",
        "64, a.b.example.com,,",
        "64, '',,"
    })
    void anySpellingHasOneKeyAndOneAddress(int prefix, String text, String key, String address) {
        ClientIpResolver resolver =
                new DefaultClientIpResolver(new ClientAddresses(List.of(), XFF, prefix, List.of()), (_, _) -> null);
        assertThat(resolver.keyOf(text)).isEqualTo(key);
        assertThat(resolver.addressOf(text)).isEqualTo(address);
    }

    @ParameterizedTest
    @CsvSource({
        "198.51.100.9, Accept, any, true",
        "198.51.100.9, X-Forwarded-For, 1.1.1.1, true",
        "203.0.113.7, X-Forwarded-For, 198.51.100.9, false",
        "10.0.0.1, X-Forwarded-For, 198.51.100.9, true",
        "10.0.0.1, X-Forwarded-For, 10.0.0.2, true",
        "10.0.0.1, X-Forwarded-For, 2001:db8::1, true",
        "10.0.0.1, X-Forwarded-For, 2001:db8::2, false",
        "10.0.0.1, Accept, any, true",
        "10.0.0.1, X-Forwarded-For, unknown, false",
        "10.0.0.1, X-Forwarded-For, '', false",
        "10.0.0.1, X-Real-IP, 1.1.1.1, false",
        "192.168.0.7, X-Forwarded-For, 1.1.1.1, false"
    })
    void theExactAddressIsExemptButNotAProxyThatStandsForOthers(
            String peer, String header, String value, boolean exempt) {
        assertThat(resolve(addresses, peer, header, value).exempt()).isFalse();
        addresses
                .prepareExempt(List.of("198.51.100.0/24", "2001:db8::1", "private"))
                .run();
        assertThat(resolve(addresses, peer, header, value).exempt()).isEqualTo(exempt);
    }

    @ParameterizedTest
    @ValueSource(strings = {"office", "10.0.0.0/33", "24", "10.0.0", ""})
    void anExemptEntryThatIsNoRangeIsAMistake(String entry) {
        assertThatThrownBy(() -> addresses.prepareExempt(List.of(entry))).hasMessageContaining("limiter.exempt");
    }

    @Test
    void anUntrustedSenderCausesOneWarning(CapturedOutput output) {
        resolve(addresses, "198.51.100.1", XFF);
        assertThat(output).doesNotContain("trusted-proxies");
        Stream.of("198.51.100.1", "198.51.100.2").forEach(peer -> resolve(addresses, peer, XFF, "1.1.1.1"));
        assertThat(output.getAll()).containsOnlyOnce("limiter.trusted-proxies");
    }

    @ParameterizedTest
    @CsvSource({"172.31.0.1, 1.1.1.1", "::1, 1.1.1.1", "fd12::1, 1.1.1.1", "172.32.0.1, 172.32.0.1"})
    void privateStandsForTheLoopbackAndPrivateRanges(String peer, String client) {
        assertThat(resolve(new ClientAddresses(List.of(" Private"), XFF, 64, List.of()), peer, XFF, "1.1.1.1")
                        .key())
                .isEqualTo(client);
    }

    @Test
    void onlyAnUndeclaredProxyOnAPrivateAddressIsAFault() {
        Stream.of("198.51.100.1", "10.0.0.1", "192.168.0.7").forEach(peer -> resolve(addresses, peer, XFF, "1.1.1.1"));
        resolve(addresses, "192.168.0.8", XFF);
        assertThat(addresses.faults()).singleElement().asString().contains("192.168.0.7", "limiter.trusted-proxies");
    }

    @Test
    void aProxyThatIsNoAddressIsAMistake() {
        assertThatThrownBy(() -> new ClientAddresses(List.of("proxy.internal"), XFF, 64, List.of()))
                .hasMessageContainingAll("limiter.trusted-proxies", "proxy.internal");
    }

    @ParameterizedTest
    @CsvSource({"1200, 2", "1, 1", "1000, 1"})
    void waitsAreRoundedUp(long millis, long seconds) {
        assertThat(CountHeaders.seconds(Duration.ofMillis(millis))).isEqualTo(seconds);
    }
}
