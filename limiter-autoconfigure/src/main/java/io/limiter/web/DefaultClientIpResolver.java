package io.limiter.web;

import inet.ipaddr.IPAddress;
import io.limiter.ClientIpResolver;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Gives {@link ClientAddresses} to the application.
 *
 * @param origins finds the origin of the web stack's request, or null for any other object
 */
public record DefaultClientIpResolver(
        ClientAddresses addresses, BiFunction<Object, ClientIpHeader, @Nullable Origin> origins)
        implements ClientIpResolver {

    @Override
    public String clientIp(Object request) {
        return clientOf(request).key();
    }

    @Override
    public String clientAddress(Object request) {
        return clientOf(request).address();
    }

    @Override
    public @Nullable String keyOf(String address) {
        return addresses.keyOf(address);
    }

    @Override
    public @Nullable String addressOf(String address) {
        IPAddress parsed = AddressRanges.parse(address);
        return parsed == null || parsed.isPrefixed() ? null : parsed.toCanonicalString();
    }

    private ClientAddresses.Client clientOf(Object request) {
        Origin origin = origins.apply(request, addresses.header());
        if (origin == null) {
            throw new IllegalArgumentException(request.getClass().getName() + " is not this application's request. "
                    + "Pass an HttpServletRequest, or in WebFlux a ServerWebExchange or its ServerHttpRequest.");
        }
        return addresses.resolve(origin);
    }
}
