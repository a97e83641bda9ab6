package io.limiter.web;

import java.util.Comparator;
import org.jspecify.annotations.Nullable;
import org.springframework.http.InvalidMediaTypeException;
import org.springframework.http.MediaType;

/** Tells a browser that opens a page from any other client. */
final class Browsers {

    private Browsers() {}

    /** Whether HTML has the highest quality in an {@code Accept} header, and is the first type to be named with it. */
    static boolean prefersHtml(@Nullable String accept) {
        if (accept == null || !accept.contains(MediaType.TEXT_HTML_VALUE)) {
            return false;
        }
        try {
            return MediaType.parseMediaTypes(accept).stream()
                    .max(Comparator.comparingDouble(MediaType::getQualityValue).thenComparing(MediaType::isConcrete))
                    .filter(best -> best.getQualityValue() > 0 && best.equalsTypeAndSubtype(MediaType.TEXT_HTML))
                    .isPresent();
        } catch (InvalidMediaTypeException _) {
            return false;
        }
    }
}
