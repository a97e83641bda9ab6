package io.limiter.web;

import io.limiter.engine.DefaultAcquisition;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.context.MessageSource;

/** Resolves a refusal's message of the form {@code {code}} in the application's {@link MessageSource}. */
public final class Messages {

    private static final Log LOG = LogFactory.getLog(Messages.class);
    private static final Pattern CODE = Pattern.compile("\\{[^{}\\s\"]+}");
    private static final int MOST_REPORTED = 100;

    private final Set<String> reported = ConcurrentHashMap.newKeySet();
    private final MessageSource source;

    public Messages(MessageSource source) {
        this.source = source;
    }

    static boolean isCode(String message) {
        return message.startsWith("{") && CODE.matcher(message).matches();
    }

    /** A code that is missing gives the default text, so that the client still gets its 429. */
    String resolve(String message, Locale locale) {
        String code = message.substring(1, message.length() - 1);
        String text = source.getMessage(code, null, null, locale);
        if (text == null && reported.size() < MOST_REPORTED && reported.add(code)) {
            LOG.warn("The MessageSource has no '" + code + "' for the locale " + locale
                    + ", so the refusal has the default text. Add it to messages.properties.");
        }
        return text != null ? text : DefaultAcquisition.REFUSED;
    }
}
