package io.limiter.sample;

import java.text.Normalizer;
import java.util.Locale;
import org.springframework.stereotype.Component;

/** Stands in for the user store. Every account's password is {@code open-sesame}. */
@Component
public class Accounts {

    /** One spelling for each account, or each spelling would get its own allowance of guesses. */
    public String normalise(String name) {
        return Normalizer.normalize(name, Normalizer.Form.NFKC).strip().toLowerCase(Locale.ROOT);
    }

    public boolean accepts(String name, String password) {
        return !name.isBlank() && password.equals("open-sesame");
    }
}
