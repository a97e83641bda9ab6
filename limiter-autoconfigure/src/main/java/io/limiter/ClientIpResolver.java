package io.limiter;

import org.jspecify.annotations.Nullable;

/**
 * Tells who sent a request, as the limiter sees it. It is a bean in every web application. A {@code request} is an
 * {@code HttpServletRequest}, or in WebFlux a {@code ServerWebExchange} or its {@code ServerHttpRequest}. Any other
 * type is an {@link IllegalArgumentException}.
 */
public interface ClientIpResolver {

    /** The value of {@code #clientIp}: an IPv4 address, or an IPv6 network such as {@code 2001:db8::/64}. */
    String clientIp(Object request);

    /** The value of {@code #clientAddress}: the exact address. */
    String clientAddress(Object request);

    /** The {@code #clientIp} of an address in any spelling. Null if the text is no address. No name is looked up. */
    @Nullable
    String keyOf(String address);

    /** The {@code #clientAddress} of an address in any spelling. Null if the text is no single address. */
    @Nullable
    String addressOf(String address);
}
