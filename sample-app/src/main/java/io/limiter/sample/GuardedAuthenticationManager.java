package io.limiter.sample;

import io.limiter.Acquisition;
import io.limiter.PermitRequest;
import io.limiter.RateLimiter;
import java.util.List;
import java.util.function.Function;
import org.springframework.security.authentication.AuthenticationManager;
import org.springframework.security.authentication.LockedException;
import org.springframework.security.core.Authentication;

/**
 * The login guard for Spring Security's login filter, which runs before any controller.
 *
 * @param addressOf the caller's address, as in {@code WebAuthenticationDetails.getRemoteAddress()}
 */
record GuardedAuthenticationManager(
        AuthenticationManager passwords,
        RateLimiter limiter,
        Accounts accounts,
        Function<Authentication, String> addressOf)
        implements AuthenticationManager {

    @Override
    public Authentication authenticate(Authentication attempt) {
        String account = accounts.normalise(attempt.getName());
        try (Acquisition guess = limiter.acquire(
                PermitRequest.of("login", List.of(account, addressOf.apply(attempt))),
                PermitRequest.of("login-account", account))) {
            if (!guess.allowed()) {
                throw new LockedException("Too many attempts");
            }
            Authentication user = passwords.authenticate(attempt); // A wrong password throws, and stays charged.
            guess.succeeded();
            return user;
        }
    }
}
