package io.limiter.web;

import inet.ipaddr.HostName;
import inet.ipaddr.IPAddress;
import inet.ipaddr.IPAddressString;
import inet.ipaddr.ipv6.IPv6Address;
import io.limiter.InvalidLimitException;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The addresses that a property lists. */
final class AddressRanges {

    static final AddressRanges PRIVATE = new AddressRanges(
            "private", List.of("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1", "fc00::/7"));

    /** Longer text is no address. */
    static final int LONGEST_ADDRESS = 100;

    /** The parser would also read "7" and "1.5" as IPv4 addresses. */
    private static final Pattern SPELLED_OUT = Pattern.compile("(.*\\.){3}.*|.*:.*:.*");

    private final List<IPAddress> ranges;

    AddressRanges(String property, List<String> entries) {
        this.ranges = entries.stream()
                .map(String::strip)
                .flatMap(text ->
                        text.equalsIgnoreCase("private") ? PRIVATE.ranges.stream() : Stream.of(range(property, text)))
                .toList();
    }

    /** An address or a network in any spelling, with or without a port. Null for other text. No name is looked up. */
    static @Nullable IPAddress parse(String text) {
        IPAddress address = isSpelledOut(text) ? new HostName(text.strip()).asAddress() : null;
        return address == null || (address.isMultiple() && !address.isSinglePrefixBlock()) ? null : plain(address);
    }

    boolean isEmpty() {
        return ranges.isEmpty();
    }

    boolean contains(IPAddress address) {
        return ranges.stream().anyMatch(range -> range.contains(address));
    }

    private static boolean isSpelledOut(String text) {
        return text.length() <= LONGEST_ADDRESS && SPELLED_OUT.matcher(text).matches();
    }

    private static IPAddress plain(IPAddress address) {
        if (!address.isIPv6()) {
            return address;
        }
        // Behind NAT64, all IPv4 clients come from one IPv6 network.
        IPv6Address v6 = address.toIPv6();
        return v6.isIPv4Mapped() || v6.isWellKnownIPv4Translatable() ? v6.getEmbeddedIPv4Address() : v6.removeZone();
    }

    private static IPAddress range(String property, String text) {
        IPAddress range =
                text.matches("[\\d.]*") && !isSpelledOut(text) ? null : new IPAddressString(text).getAddress();
        if (range == null) {
            throw new InvalidLimitException(
                    property + ": '" + text + "' is not an address or a range.",
                    "Write it like 10.0.0.7, 10.0.0.0/8 or fd00::/8, or write private.");
        }
        return plain(range.isPrefixed() ? range.toPrefixBlock() : range);
    }
}
