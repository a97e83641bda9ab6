package io.limiter.aop;

import io.limiter.Decision;
import io.limiter.PermitRequest;
import io.limiter.engine.DefaultAcquisition;
import io.limiter.engine.Enforcer;
import jakarta.jms.JMSException;
import jakarta.jms.Session;
import java.lang.reflect.Method;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.jms.connection.JmsResourceHolder;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ClassUtils;

/**
 * Holds a listener's message until its limits have room. A broker counts each exception as a failed delivery, and soon
 * gives up on the message. The engine does the waiting; this class covers the refusals that it gives all the same.
 */
final class ListenerWait {

    static final String AMQP_LISTENER = "org.springframework.amqp.client.annotation.AmqpListener";

    private static final Log LOG = LogFactory.getLog(ListenerWait.class);
    private static final boolean JMS = ClassUtils.isPresent(
            "org.springframework.jms.connection.JmsResourceHolder", ListenerWait.class.getClassLoader());

    /** Also the time that a container has to stop at shutdown, so that it does not fetch the message again at once. */
    private static final long PAUSE_MILLIS = 1000;

    private ListenerWait() {}

    static DefaultAcquisition acquire(LimitedCall call, List<PermitRequest> requests) {
        Enforcer enforcer = call.context().enforcer();
        boolean last = false;
        for (List<PermitRequest> asked = requests; ; asked = call.evaluateAgain()) {
            DefaultAcquisition acquisition = enforcer.acquire(asked, _ -> {});
            if (acquisition.allowed() || !waitsFor(call, acquisition)) {
                return acquisition;
            }
            if (last) {
                return giveUp(call, acquisition);
            }
            // It is not running while the application starts, either.
            boolean stopped = !enforcer.isRunning();
            last = !pause(call.context()) || (stopped && !enforcer.isRunning());
        }
    }

    /**
     * For a listener with an asynchronous result. Kafka's container commits a record even if its result fails. So at
     * shutdown the decision never comes, and the broker delivers the message again.
     */
    static CompletableFuture<DefaultAcquisition> acquireOrLeaveOpen(LimitedCall call, List<PermitRequest> requests) {
        for (List<PermitRequest> asked = requests; ; asked = call.evaluateAgain()) {
            DefaultAcquisition acquisition = call.context().enforcer().acquire(asked, _ -> {});
            if (acquisition.allowed() || !waitsFor(call, acquisition)) {
                return CompletableFuture.completedFuture(acquisition);
            }
            if (call.context().closing().getAsBoolean() || !pause(call.context())) {
                return new CompletableFuture<>();
            }
        }
    }

    // No wait helps a message that costs more than the max. A max of 0 only pauses the listener until it is raised.
    private static boolean waitsFor(LimitedCall call, DefaultAcquisition refused) {
        return refused.permits().stream()
                .allMatch(permit ->
                        !call.context().limits().get(permit.limit().name()).setsMaxWait()
                                && (call.operationOf(permit).fallback() == null || refused.unavailable() != null)
                                && (permit.max() == 0 || !permit.retryAfter().equals(Decision.NEVER)));
    }

    private static DefaultAcquisition giveUp(LimitedCall call, DefaultAcquisition refused) {
        if (!(JMS && JmsSessions.hasAcknowledged())
                && !acceptsOnReceipt(call.method().method())) {
            return refused;
        }
        LOG.warn("The application is stopping, and " + call.method().method() + " handles one message beyond its limit."
                + " Its container has acknowledged the message, so the broker would not deliver it again.");
        return call.context().enforcer().acquire(List.of(), _ -> {});
    }

    private static boolean acceptsOnReceipt(Method listener) {
        MergedAnnotation<?> amqp = Annotations.find(listener, AMQP_LISTENER);
        return amqp.isPresent() && !amqp.getString("autoAccept").equalsIgnoreCase("false");
    }

    /** False if the thread is interrupted, or the application is gone. */
    private static boolean pause(CallContext context) {
        try {
            return !context.closed().await(PAUSE_MILLIS, TimeUnit.MILLISECONDS);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    /** Apart, as JMS is optional. */
    private static final class JmsSessions {

        /** Whether this thread's listener container has a session in which an exception brings no message back. */
        static boolean hasAcknowledged() {
            for (Object resource :
                    TransactionSynchronizationManager.getResourceMap().values()) {
                Session session = resource instanceof JmsResourceHolder holder ? holder.getSession() : null;
                if (session != null) {
                    try {
                        return !session.getTransacted() && session.getAcknowledgeMode() != Session.CLIENT_ACKNOWLEDGE;
                    } catch (JMSException _) {
                        // The session is closed.
                        return true;
                    }
                }
            }
            return false;
        }
    }
}
