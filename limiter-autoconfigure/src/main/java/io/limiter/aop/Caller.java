package io.limiter.aop;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.Set;
import org.springframework.core.annotation.MergedAnnotations;

/** A framework that calls a method, as its declaration tells. The frameworks are optional, so their types go by name. */
enum Caller {
    /** MVC or WebFlux, for an HTTP request. */
    HANDLER_MAPPING(
            "org.springframework.web.bind.annotation.RequestMapping",
            "org.springframework.web.service.annotation.HttpExchange"),

    /** The listener container of a message broker, which may drop a message whose listener throws. */
    LISTENER_CONTAINER(
            "org.springframework.jms.annotation.JmsListener",
            "org.springframework.jms.listener.SessionAwareMessageListener",
            "jakarta.jms.MessageListener",
            "org.springframework.kafka.annotation.KafkaListener",
            "org.springframework.kafka.annotation.KafkaHandler",
            "org.springframework.kafka.listener.GenericMessageListener",
            "org.springframework.amqp.rabbit.annotation.RabbitListener",
            "org.springframework.amqp.rabbit.annotation.RabbitHandler",
            "org.springframework.amqp.rabbit.listener.api.ChannelAwareMessageListener",
            ListenerWait.AMQP_LISTENER,
            "org.springframework.amqp.client.listener.ProtonDeliveryListener",
            "org.springframework.amqp.client.listener.AcknowledgingProtonDeliveryListener",
            "org.springframework.amqp.core.MessageListener"),

    SCHEDULER("org.springframework.scheduling.annotation.Scheduled"),

    /** Any other part of a framework that calls it with no HTTP request. */
    BACKGROUND(
            "org.springframework.messaging.handler.annotation.MessageMapping",
            "org.springframework.messaging.simp.annotation.SubscribeMapping",
            "org.springframework.messaging.rsocket.annotation.ConnectMapping",
            "org.springframework.messaging.rsocket.service.RSocketExchange",
            "org.springframework.web.socket.WebSocketHandler",
            "org.springframework.pulsar.annotation.PulsarListener",
            "io.awspring.cloud.sqs.annotation.SqsListener",
            "org.springframework.boot.ApplicationRunner",
            "org.springframework.boot.CommandLineRunner");

    @SuppressWarnings("ImmutableEnumChecker") // Set.of is immutable.
    private final Set<String> marks;

    Caller(String... marks) {
        this.marks = Set.of(marks);
    }

    /** Empty if only other beans call it. An HTTP client has the annotations of a handler, but is none. */
    static Set<Caller> of(Class<?> type, Method method) {
        Set<String> found = HttpClients.isClient(type) ? Set.of() : marksOf(type, method);
        Set<Caller> callers = EnumSet.allOf(Caller.class);
        callers.removeIf(caller -> Collections.disjoint(caller.marks, found));
        return callers;
    }

    static boolean isOnlyScheduled(Class<?> type, Method method) {
        return of(type, method).equals(EnumSet.of(SCHEDULER));
    }

    /** The names of a method's annotations, also inherited and composed ones, and of the interfaces that declare it. */
    static Set<String> marksOf(Class<?> type, Method method) {
        Set<String> marks = new HashSet<>();
        MergedAnnotations.from(method, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY).stream()
                .forEach(annotation -> marks.add(annotation.getType().getName()));
        for (Class<?> face : Annotations.hierarchy(type)) {
            if (face.isInterface()
                    && Arrays.stream(face.getMethods()).anyMatch(declared -> mayImplement(method, declared))) {
                marks.add(face.getName());
            }
        }
        return marks;
    }

    // The parameter types may differ, as a generic interface's are erased.
    private static boolean mayImplement(Method method, Method declared) {
        return declared.getName().equals(method.getName())
                && declared.getParameterCount() == method.getParameterCount();
    }
}
