package io.limiter.observe;

import io.limiter.limits.Keys;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import org.springframework.core.io.ClassPathResource;
import org.springframework.web.util.HtmlUtils;

/** The console: one page, which is told only whether it may write and how to pass Spring Security's CSRF check. */
public final class ConsolePage {

    /** A page is served to a caller that prefers it to JSON, as a browser does. */
    static final String HTML = "text/html;charset=UTF-8";

    private final String page;
    private final boolean writable;

    public ConsolePage(boolean writable) {
        this.writable = writable;
        String source = source();
        String script = source.substring(source.indexOf("<script>") + "<script>".length(), source.indexOf("</script>"));
        // The page's content security policy lets only this very script run.
        String hash = Base64.getEncoder().encodeToString(Keys.sha256().digest(script.getBytes(StandardCharsets.UTF_8)));
        this.page = source.replace("{{script-hash}}", hash).replace("{{writable}}", String.valueOf(writable));
    }

    /** Only then is a CSRF token needed, which may start a session. */
    boolean isWritable() {
        return writable;
    }

    String render() {
        return render("", "");
    }

    String render(String csrfHeader, String csrfToken) {
        return page.replace("{{csrf-header}}", HtmlUtils.htmlEscape(csrfHeader))
                .replace("{{csrf-token}}", HtmlUtils.htmlEscape(csrfToken));
    }

    // A browser hashes the script with line feeds, whatever the file has.
    private static String source() {
        try {
            return new ClassPathResource("console.html", ConsolePage.class)
                    .getContentAsString(StandardCharsets.UTF_8)
                    .replace("\r\n", "\n");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
