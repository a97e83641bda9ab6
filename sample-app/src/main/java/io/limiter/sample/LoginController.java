package io.limiter.sample;

import io.limiter.Charge;
import io.limiter.RateLimited;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** A login guard: only wrong passwords count. The penalty is in application.yml. */
@RestController
class LoginController {

    private final Accounts accounts;

    LoginController(Accounts accounts) {
        this.accounts = accounts;
    }

    @PostMapping("/login")
    @RateLimited(
            name = "login",
            key = "{@accounts.normalise(#name), #clientIp}",
            max = 5,
            window = "15m",
            charge = Charge.ON_FAILURE)
    @RateLimited(
            name = "login-account",
            key = "@accounts.normalise(#name)",
            max = 50,
            window = "1h",
            charge = Charge.ON_FAILURE)
    ResponseEntity<Void> login(@RequestParam String name, @RequestParam String password) {
        return ResponseEntity.status(accounts.accepts(name, password) ? HttpStatus.NO_CONTENT : HttpStatus.UNAUTHORIZED)
                .build();
    }
}
