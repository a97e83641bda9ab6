package io.limiter.web;

import io.limiter.expression.Request;
import io.limiter.expression.WebStack;
import java.util.concurrent.CancellationException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.http.ProblemDetail;
import org.springframework.http.ResponseEntity;
import org.springframework.util.ClassUtils;
import org.springframework.web.ErrorResponse;
import org.springframework.web.util.DisconnectedClientHelper;

/** What both web stacks have in common. */
public abstract class HttpWeb implements WebStack {

    public static final boolean SECURITY_PRESENT = isPresent("org.springframework.security.web.SecurityFilterChain");

    private final ClientAddresses addresses;
    private final CountHeaders headers;
    private final Messages messages;
    private final OwnHandlers ownHandlers;

    protected HttpWeb(ClientAddresses addresses, CountHeaders headers, ApplicationContext context) {
        this.addresses = addresses;
        this.headers = headers;
        this.messages = new Messages(context);
        this.ownHandlers = new OwnHandlers(context);
    }

    protected static boolean isPresent(String className) {
        return ClassUtils.isPresent(className, HttpWeb.class.getClassLoader());
    }

    public final ClientAddresses addresses() {
        return addresses;
    }

    public final CountHeaders headers() {
        return headers;
    }

    public final Messages messages() {
        return messages;
    }

    public final OwnHandlers ownHandlers() {
        return ownHandlers;
    }

    @Override
    public @Nullable Request current() {
        return CarriedRequest.get();
    }

    @Override
    public final Stream<String> faults() {
        return addresses.faults();
    }

    @Override
    public int statusOf(@Nullable Object result) {
        if (result instanceof ResponseEntity<?> entity) {
            return entity.getStatusCode().value();
        }
        if (result instanceof ProblemDetail problem) {
            return problem.getStatus();
        }
        return result instanceof ErrorResponse error ? error.getStatusCode().value() : 0;
    }

    /** Whether a result or a body is a future or a reactive type, whose value or failure is still to come. */
    public static boolean isAsynchronous(@Nullable Object value) {
        return value != null && ReactiveAdapterRegistry.getSharedInstance().getAdapter(value.getClass()) != null;
    }

    /** The failure of a streamed response, or a cancellation if all that went wrong is that the client left. */
    public static Throwable streamFailure(Throwable failure) {
        return DisconnectedClientHelper.isClientDisconnectedException(failure) ? new CancellationException() : failure;
    }
}
