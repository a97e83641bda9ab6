package io.limiter.aop;

import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.core.annotation.MergedAnnotations;

/** Recognises declarative HTTP clients. Their libraries are optional, so their annotations go by name. */
final class HttpClients {

    private static final List<String> MARKS = List.of(
            "org.springframework.web.service.annotation.HttpExchange",
            "org.springframework.cloud.openfeign.FeignClient",
            "feign.RequestLine");

    private HttpClients() {}

    /** A controller may implement a client's interface, but only a client has no class of its own. */
    static boolean isClient(Class<?> type) {
        return (type.isInterface() || Proxy.isProxyClass(type))
                && Annotations.hierarchy(type).stream()
                        .filter(Class::isInterface)
                        .flatMap(face -> Stream.<AnnotatedElement>concat(
                                Stream.of(face), Arrays.stream(face.getDeclaredMethods())))
                        .map(MergedAnnotations::from)
                        .anyMatch(annotations -> MARKS.stream().anyMatch(annotations::isPresent));
    }
}
