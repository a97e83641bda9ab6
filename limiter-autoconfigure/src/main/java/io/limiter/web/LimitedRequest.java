package io.limiter.web;

import io.limiter.InvalidCallException;
import io.limiter.PermitRequest;
import io.limiter.RateLimitExceededException;
import io.limiter.engine.DefaultAcquisition;
import io.limiter.engine.Permit;
import io.limiter.expression.Request;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One request under the limits of one stage: what it asks, how it is refused, and how its end is read. */
public final class LimitedRequest {

    private static final int LOWEST_ERROR = 400;

    private final PathLimits limits;
    private final List<PathLimits.Match> matches;
    private @Nullable String username;

    LimitedRequest(PathLimits limits, List<PathLimits.Match> matches) {
        this.limits = limits;
        this.matches = matches;
    }

    /** Makes this a login. All spellings of a name share their guesses. */
    public LimitedRequest asLoginOf(String name) {
        username = name.trim().strip().toLowerCase(Locale.ROOT);
        return this;
    }

    /** Blocks until the request is decided. */
    public DefaultAcquisition acquire(Request request) {
        return decide(request, asked -> limits.enforcer().acquire(asked, request::onDisconnect));
    }

    /** Completes on {@link #executorFor} the request, unless the answer is known at once. */
    public CompletableFuture<DefaultAcquisition> acquireAsync(Request request) {
        return decide(request, asked -> limits.enforcer().acquireAsync(asked, executorFor(request)));
    }

    /** Where an asynchronous request continues. */
    public Executor executorFor(Request request) {
        Executor loop = request.eventLoop();
        return loop != null ? loop : limits.enforcer().callbacks();
    }

    /** Shows the counts, and returns the exception that turns the request away, or null if it may go on. */
    public @Nullable RuntimeException refusal(DefaultAcquisition acquisition, Request request) {
        if (acquisition.unavailable() != null) {
            return acquisition.unavailable();
        }
        request.show(acquisition.permits());
        if (acquisition.allowed()) {
            return null;
        }
        Permit longest = acquisition.permits().getFirst();
        int refusing = 0;
        while (!matches.get(refusing).limit().name().equals(longest.request().name())) {
            refusing++;
        }
        return new RateLimitExceededException(
                longest, matches.get(refusing).limit().message());
    }

    /**
     * Notes the outcome, for the acquisition to be closed. An exception or an error status is a failure. A client that
     * left leaves the outcome unknown.
     */
    public static DefaultAcquisition conclude(DefaultAcquisition acquisition, int status, @Nullable Throwable failure) {
        if (failure != null && HttpWeb.streamFailure(failure) instanceof CancellationException) {
            acquisition.cancelled();
        } else if (failure == null && status < LOWEST_ERROR) {
            acquisition.succeeded();
        }
        return acquisition;
    }

    private <T> T decide(Request request, Function<List<PermitRequest>, T> enforce) {
        try {
            return enforce.apply(evaluate(request));
        } catch (InvalidCallException e) {
            // A refresh may have removed a limit since the request matched it.
            if (matches.removeIf(match -> limits.isRemoved(match.limit()))) {
                return decide(request, enforce);
            }
            throw e;
        }
    }

    private List<PermitRequest> evaluate(Request request) {
        if (request.isExempt()) {
            return List.of();
        }
        List<PermitRequest> asked = new ArrayList<>(matches.size());
        for (PathLimits.Match match : matches) {
            PathLimit limit = match.limit();
            PermitRequest permits = limits.isActive(limit) ? limit.evaluate(match, request, username) : null;
            if (permits != null) {
                asked.add(permits);
                // An annotation of a login guard's name checks other passwords than the one that is checked here.
                if (username == null) {
                    request.markCounted(limit.name());
                }
            }
        }
        return asked;
    }
}
