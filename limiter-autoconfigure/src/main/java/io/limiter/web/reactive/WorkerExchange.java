package io.limiter.web.reactive;

import java.security.Principal;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.codec.multipart.Part;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.util.MultiValueMap;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.ServerWebExchangeDecorator;
import org.springframework.web.server.WebSession;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** An exchange whose late parts arrive on given threads, so that the handler that waits for them is called there. */
final class WorkerExchange extends ServerWebExchangeDecorator {

    private final Scheduler workers;

    WorkerExchange(ServerWebExchange exchange, Scheduler workers) {
        super(exchange);
        this.workers = workers;
    }

    @Override
    public ServerHttpRequest getRequest() {
        return new ServerHttpRequestDecorator(super.getRequest()) {
            @Override
            public Flux<DataBuffer> getBody() {
                return super.getBody().publishOn(workers);
            }
        };
    }

    @Override
    public Mono<WebSession> getSession() {
        return super.getSession().publishOn(workers);
    }

    @Override
    public <T extends Principal> Mono<T> getPrincipal() {
        return super.<T>getPrincipal().publishOn(workers);
    }

    @Override
    public Mono<MultiValueMap<String, String>> getFormData() {
        return super.getFormData().publishOn(workers);
    }

    @Override
    public Mono<MultiValueMap<String, Part>> getMultipartData() {
        return super.getMultipartData().publishOn(workers);
    }
}
