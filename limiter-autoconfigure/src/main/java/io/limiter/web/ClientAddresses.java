package io.limiter.web;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import inet.ipaddr.HostName;
import inet.ipaddr.IPAddress;
import inet.ipaddr.IPAddressString;
import inet.ipaddr.ipv6.IPv6Address;
import io.limiter.InvalidLimitException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.util.StringUtils;

/** Works out {@code #clientIp} from the socket's peer and what trusted proxies say of it. */
public final class ClientAddresses {

    /** The header in which proxies list the addresses that a request came through. */
    public static final String FORWARDED_FOR = "X-Forwarded-For";

    private static final Log LOG = LogFactory.getLog(ClientAddresses.class);
    private static final int IPV6_NETWORK_BITS = 64;
    private static final int LONGEST_ADDRESS = 100;
    private static final int MOST_CACHED = 10_000;
    private static final int MOST_REPORTED = 10;
    private static final Duration REPORTED_FOR = Duration.ofMinutes(5);
    private static final List<IPAddress> PRIVATE = Stream.of(
                    "127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1", "fc00::/7")
            .map(ClientAddresses::range)
            .toList();

    private final Cache<String, Optional<Hop>> hops = Caffeine.newBuilder()
            .maximumSize(MOST_CACHED)
            .executor(Runnable::run)
            .build();
    private final Cache<String, Boolean> undeclared = Caffeine.newBuilder()
            .maximumSize(MOST_REPORTED)
            .expireAfterWrite(REPORTED_FOR)
            .executor(Runnable::run)
            .build();
    private final List<IPAddress> trusted;
    private final AtomicBoolean warned = new AtomicBoolean();

    private record Hop(String key, boolean trusted, boolean inPrivateRange) {}

    public ClientAddresses(List<String> trustedProxies) {
        this.trusted = trustedProxies.stream()
                .flatMap(text -> text.strip().equalsIgnoreCase("private") ? PRIVATE.stream() : Stream.of(range(text)))
                .toList();
    }

    /** A sentence for health, if a peer that looks like a proxy has lately been ignored. */
    public Stream<String> faults() {
        return undeclared.asMap().keySet().stream().map(ClientAddresses::ignored);
    }

    /** {@code forwardedFor} has the values of that header as they arrived, before any filter rewrote them. */
    public String resolve(String peer, List<String> forwardedFor) {
        Hop client = hop(peer).orElseGet(() -> new Hop(peer, false, false));
        if (!client.trusted && !forwardedFor.isEmpty() && warned.compareAndSet(false, true)) {
            LOG.warn(ignored(peer));
        }
        if (!client.trusted && !forwardedFor.isEmpty() && client.inPrivateRange) {
            undeclared.put(peer, true);
        }
        if (!client.trusted) {
            return client.key;
        }
        String[] entries = StringUtils.tokenizeToStringArray(String.join(",", forwardedFor), ",");
        for (int i = entries.length - 1; i >= 0 && client.trusted; i--) {
            // What is no address names nobody, and whatever stands before it is the client's own word.
            client = hop(entries[i]).orElse(new Hop(client.key, false, false));
        }
        return client.key;
    }

    private static String ignored(String peer) {
        return FORWARDED_FOR + " from " + peer + " is ignored, so all its clients share one #clientIp. "
                + "If that is your proxy, add it to limiter.trusted-proxies.";
    }

    private Optional<Hop> hop(String text) {
        return text.length() > LONGEST_ADDRESS ? Optional.empty() : hops.get(text, this::parse);
    }

    // HostName reads ports and brackets. asAddress never looks a name up.
    private Optional<Hop> parse(String text) {
        return Optional.ofNullable(new HostName(text).asAddress())
                .filter(address -> !address.isMultiple() && !address.isPrefixed())
                .map(ClientAddresses::plain)
                .map(address -> new Hop(
                        (address.isIPv6() ? address.toPrefixBlock(IPV6_NETWORK_BITS) : address).toCanonicalString(),
                        trusted.stream().anyMatch(range -> range.contains(address)),
                        PRIVATE.stream().anyMatch(range -> range.contains(address))));
    }

    private static IPAddress plain(IPAddress address) {
        if (!address.isIPv6()) {
            return address;
        }
        // Behind NAT64, all IPv4 clients come from one IPv6 network.
        IPv6Address v6 = address.toIPv6();
        return v6.isIPv4Mapped() || v6.isWellKnownIPv4Translatable() ? v6.getEmbeddedIPv4Address() : v6.removeZone();
    }

    private static IPAddress range(String text) {
        IPAddress range = text.isBlank() ? null : new IPAddressString(text.strip()).getAddress();
        if (range == null) {
            throw new InvalidLimitException(
                    "limiter.trusted-proxies: '" + text + "' is not an address or a range.",
                    "Write it like 10.0.0.7, 10.0.0.0/8 or fd00::/8, or write private.");
        }
        return plain(range.toPrefixBlock());
    }
}
