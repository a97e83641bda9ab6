package io.limiter.web;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import inet.ipaddr.IPAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Works out who the client is, from the socket's peer and what trusted proxies say of it. */
public final class ClientAddresses {

    private static final Log LOG = LogFactory.getLog(ClientAddresses.class);
    private static final int MOST_CACHED = 10_000;
    private static final int MOST_REPORTED = 10;
    private static final Duration REPORTED_FOR = Duration.ofMinutes(5);

    private final Cache<Misconfigured, Boolean> faults = Caffeine.newBuilder()
            .maximumSize(MOST_REPORTED)
            .expireAfterWrite(REPORTED_FOR)
            .executor(Runnable::run)
            .build();
    private final AtomicBoolean warnedOfPeer = new AtomicBoolean();
    private final AtomicBoolean warnedOfHeader = new AtomicBoolean();
    private final AddressRanges trusted;
    private final ClientIpHeader header;
    private final int ipv6Prefix;
    private volatile Known known;

    /**
     * Who sent a request.
     *
     * @param key the value of {@code #clientIp}
     * @param address the value of {@code #clientAddress}
     */
    public record Client(String key, String address, boolean exempt) {

        /** A proxy that stands for clients whom it did not name. Exempting it would exempt them all. */
        Client asProxy() {
            return exempt ? new Client(key, address, false) : this;
        }
    }

    private record Hop(Client client, boolean trusted, boolean inPrivateRange) {}

    /** The exempt clients, and the addresses that have been read since those were set. */
    private record Known(AddressRanges exempt, Cache<String, Optional<Hop>> hops) {

        Known(List<String> exempt) {
            this(
                    new AddressRanges("limiter.exempt", exempt),
                    Caffeine.newBuilder()
                            .maximumSize(MOST_CACHED)
                            .executor(Runnable::run)
                            .build());
        }
    }

    private record Misconfigured(String peer, boolean trusted, String sent) {}

    public ClientAddresses(List<String> trustedProxies, String header, int ipv6Prefix, List<String> exempt) {
        this.trusted = new AddressRanges("limiter.trusted-proxies", trustedProxies);
        this.header = new ClientIpHeader(header);
        this.ipv6Prefix = ipv6Prefix;
        this.known = new Known(exempt);
    }

    /** Checks a new {@code limiter.exempt}, and returns what puts it in force. */
    public Runnable prepareExempt(List<String> ranges) {
        Known next = new Known(ranges);
        return () -> known = next;
    }

    public ClientIpHeader header() {
        return header;
    }

    /** A sentence for health about each proxy whose forwarding header has lately been ignored. */
    Stream<String> faults() {
        return faults.asMap().keySet().stream().map(this::describe);
    }

    boolean exemptsAnyone() {
        return !known.exempt.isEmpty();
    }

    Client resolve(Origin origin) {
        String peer = origin.peer().get();
        Hop nearest = hop(peer).orElseGet(() -> new Hop(new Client(peer, peer, false), false, false));
        if (origin.header() == null) {
            return nearest.client;
        }
        if (nearest.trusted && !origin.forwarded().isEmpty()) {
            return behind(nearest, origin.forwarded());
        }
        Misconfigured fault = new Misconfigured(peer, nearest.trusted, origin.header());
        if ((nearest.trusted ? warnedOfHeader : warnedOfPeer).compareAndSet(false, true)) {
            LOG.warn(describe(fault));
        }
        if (!nearest.trusted && !nearest.inPrivateRange) {
            return nearest.client;
        }
        faults.put(fault, true);
        return nearest.client.asProxy();
    }

    /** Null if the text is neither an address nor a network that is a key. */
    @Nullable
    String keyOf(String text) {
        IPAddress address = AddressRanges.parse(text);
        boolean isKey = address != null
                && (!address.isPrefixed() || (address.isIPv6() && address.getPrefixLength() == ipv6Prefix));
        return address != null && isKey ? keyOf(address) : null;
    }

    private Client behind(Hop proxy, List<String> forwarded) {
        Hop last = new Hop(proxy.client.asProxy(), true, true);
        for (String entry : header.hops(forwarded)) {
            Hop next = hop(entry).orElse(null);
            if (next == null) {
                // What is no address names nobody, and whatever stands before it is the client's own word.
                return last.client.asProxy();
            }
            if (!next.trusted) {
                return next.client;
            }
            last = next;
        }
        return last.client;
    }

    private String describe(Misconfigured fault) {
        String setHeader = "set limiter.client-ip-header=" + fault.sent;
        String remedy = fault.trusted
                ? "That proxy sends no " + header.name() + ". If it always writes the other, " + setHeader
                : "If that is your proxy, add it to limiter.trusted-proxies"
                        + (fault.sent.equals(header.name()) ? "" : ", and " + setHeader);
        return fault.sent + " from " + fault.peer + " is ignored, so all its clients share one #clientIp. " + remedy
                + ".";
    }

    private Optional<Hop> hop(String text) {
        Known now = known;
        return text.length() > AddressRanges.LONGEST_ADDRESS
                ? Optional.empty()
                : now.hops.get(text, missing -> read(missing, now.exempt));
    }

    private Optional<Hop> read(String text, AddressRanges exempt) {
        return Optional.ofNullable(AddressRanges.parse(text))
                .filter(address -> !address.isMultiple() && !address.isPrefixed())
                .map(address -> new Hop(
                        new Client(keyOf(address), address.toCanonicalString(), exempt.contains(address)),
                        trusted.contains(address),
                        AddressRanges.PRIVATE.contains(address)));
    }

    private String keyOf(IPAddress address) {
        return (address.isIPv6() ? address.toPrefixBlock(ipv6Prefix) : address).toCanonicalString();
    }
}
