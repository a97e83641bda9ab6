package io.limiter.web.servlet;

import static java.util.Objects.requireNonNull;

import io.limiter.RateLimitExceededException;
import io.limiter.web.Problem;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.ws.rs.core.Context;
import jakarta.ws.rs.core.Response;
import jakarta.ws.rs.ext.ExceptionMapper;
import jakarta.ws.rs.ext.Providers;
import java.util.function.Supplier;
import org.glassfish.jersey.server.ContainerResponse;
import org.glassfish.jersey.server.ResourceConfig;
import org.glassfish.jersey.server.monitoring.ApplicationEvent;
import org.glassfish.jersey.server.monitoring.ApplicationEventListener;
import org.glassfish.jersey.server.monitoring.RequestEvent;
import org.glassfish.jersey.server.monitoring.RequestEventListener;
import org.glassfish.jersey.spi.ExtendedExceptionMapper;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.ResolvableType;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.MediaType;

/** Answers a refusal in a Jersey resource, which would otherwise be a 500, or go to a catch-all mapper. */
public final class JerseyRefusals implements ApplicationEventListener {

    private final Supplier<ServletWeb> web;

    @Context
    private @Nullable HttpServletRequest request;

    @Context
    private @Nullable HttpServletResponse response;

    @Context
    private @Nullable Providers providers;

    private JerseyRefusals(Supplier<ServletWeb> web) {
        this.web = web;
    }

    /** Adds the answer to each Jersey application. */
    public static BeanPostProcessor registrar(Supplier<ServletWeb> web) {
        return new BeanPostProcessor() {
            @Override
            public Object postProcessAfterInitialization(Object bean, String name) {
                if (bean instanceof ResourceConfig application) {
                    new JerseyRefusals(web).addTo(application);
                }
                return bean;
            }
        };
    }

    static @Nullable HttpStatusCode statusOf(@Nullable Object result) {
        return result instanceof Response answer ? HttpStatusCode.valueOf(answer.getStatus()) : null;
    }

    @Override
    public void onEvent(ApplicationEvent event) {}

    @Override
    public RequestEventListener onRequest(RequestEvent start) {
        return this::setHeaders;
    }

    // Jersey takes the mapper for the nearest superclass, and among equals the one with the lowest priority number.
    private void addTo(ResourceConfig application) {
        application.register(this);
        application.register(new Mapper<RuntimeException>() {}, 1);
        application.register(new Mapper<Exception>() {}, 1);
    }

    // This runs whichever mapper chose the body.
    private void setHeaders(RequestEvent event) {
        Problem problem =
                event.getType() == RequestEvent.Type.RESP_FILTERS_START ? Problem.of(event.getException()) : null;
        ContainerResponse answer = problem == null ? null : event.getContainerResponse();
        if (problem != null && answer != null) {
            ErrorPages.expect(requireNonNull(request), call().beginRefusal(problem));
            answer.setStatus(problem.statusInPlaceOf(answer.getStatus()));
        }
    }

    private ServletCall call() {
        return web.get().callOf(requireNonNull(request), requireNonNull(response));
    }

    private abstract class Mapper<E extends Exception> implements ExtendedExceptionMapper<E> {

        @Override
        public boolean isMappable(E failure) {
            return Problem.of(failure) != null;
        }

        @Override
        public Response toResponse(E failure) {
            ServletCall call = call();
            Problem problem = call.localize(requireNonNull(Problem.of(failure)));
            if (problem.exception() instanceof RateLimitExceededException refusal) {
                ExceptionMapper<RateLimitExceededException> own =
                        requireNonNull(providers).getExceptionMapper(RateLimitExceededException.class);
                if (own != null && isFor(own, refusal)) {
                    return own.toResponse(refusal);
                }
            }
            // Jersey hands an error with no body to the error page.
            Response.ResponseBuilder answer = Response.status(problem.status().value());
            return call.prefersHtml()
                    ? answer.build()
                    : answer.type(MediaType.APPLICATION_PROBLEM_JSON_VALUE)
                            .entity(problem.json())
                            .build();
        }

        private static boolean isFor(ExceptionMapper<?> mapper, Exception exception) {
            return ResolvableType.forClass(ExceptionMapper.class, mapper.getClass())
                            .resolveGeneric()
                    == exception.getClass();
        }
    }
}
