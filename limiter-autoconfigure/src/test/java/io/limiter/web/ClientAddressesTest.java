package io.limiter.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

@ExtendWith(OutputCaptureExtension.class)
class ClientAddressesTest {

    private final ClientAddresses addresses = new ClientAddresses(List.of("10.1.2.3/8", " fd00::/8", "192.0.2.1"));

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
        assertThat(addresses.resolve(peer, List.of(headers.split(";")))).isEqualTo(client);
    }

    @Test
    void anUntrustedSenderCausesOneWarning(CapturedOutput output) {
        addresses.resolve("198.51.100.1", List.of());
        assertThat(output).doesNotContain("trusted-proxies");
        Stream.of("198.51.100.1", "198.51.100.2").forEach(peer -> addresses.resolve(peer, List.of("1.1.1.1")));
        assertThat(output.getAll()).containsOnlyOnce("limiter.trusted-proxies");
    }

    @ParameterizedTest
    @CsvSource({"172.31.0.1, 1.1.1.1", "::1, 1.1.1.1", "fd12::1, 1.1.1.1", "172.32.0.1, 172.32.0.1"})
    void privateStandsForTheLoopbackAndPrivateRanges(String peer, String client) {
        assertThat(new ClientAddresses(List.of(" Private")).resolve(peer, List.of("1.1.1.1")))
                .isEqualTo(client);
    }

    @Test
    void onlyAnUndeclaredProxyOnAPrivateAddressIsAFault() {
        Stream.of("198.51.100.1", "10.0.0.1", "192.168.0.7")
                .forEach(peer -> addresses.resolve(peer, List.of("1.1.1.1")));
        addresses.resolve("192.168.0.8", List.of());
        assertThat(addresses.faults()).singleElement().asString().contains("192.168.0.7", "limiter.trusted-proxies");
    }

    @Test
    void aProxyThatIsNoAddressIsAMistake() {
        assertThatThrownBy(() -> new ClientAddresses(List.of("proxy.internal")))
                .hasMessageContainingAll("limiter.trusted-proxies", "proxy.internal");
    }

    @ParameterizedTest
    @CsvSource({"1200, 2", "1, 1", "1000, 1"})
    void waitsAreRoundedUp(long millis, long seconds) {
        assertThat(CountHeaders.seconds(Duration.ofMillis(millis))).isEqualTo(seconds);
    }
}
