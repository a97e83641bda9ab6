package io.limiter.web.servlet;

import io.limiter.web.Problem;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;
import org.springframework.web.method.HandlerMethod;

/** Answers a refused servlet request: by the application's handler, else its error page, else with JSON. */
final class ServletRefusals {

    private final ServletWeb web;
    private final ServletCors cors;

    ServletRefusals(ServletWeb web, ApplicationContext context) {
        this.web = web;
        this.cors = new ServletCors(context, web.mvc());
    }

    /** {@code handler} is the request's, if it has reached one. */
    void answer(HttpServletRequest request, HttpServletResponse response, @Nullable HandlerMethod handler, Problem raw)
            throws IOException {
        if (response.isCommitted()) {
            return;
        }
        cors.allow(request, response);
        ServletCall call = web.callOf(request, response);
        Problem problem = call.beginRefusal(raw);
        Mvc mvc = web.mvc();
        if (mvc != null && mvc.answerByOwnHandler(request, response, handler, problem)) {
            return;
        }
        if (call.prefersHtml() && !response.isCommitted()) {
            clearBody(response);
            ErrorPages.expect(request, problem);
            response.sendError(problem.status().value(), problem.detail());
        } else {
            writeJson(response, problem);
        }
    }

    static void writeJson(HttpServletResponse response, Problem problem) throws IOException {
        if (response.isCommitted()) {
            return;
        }
        ServletOutputStream out;
        try {
            out = response.getOutputStream();
        } catch (IllegalStateException _) {
            // The handler has taken the writer.
            clearBody(response);
            out = response.getOutputStream();
        }
        byte[] body = problem.json();
        response.setStatus(problem.status().value());
        response.setContentType(MediaType.APPLICATION_PROBLEM_JSON_VALUE);
        response.setContentLength(body.length);
        out.write(body);
    }

    /** Only a full reset lets a response choose between its writer and its stream again, so the headers are put back. */
    static void clearBody(HttpServletResponse response) {
        int status = response.getStatus();
        Map<String, List<String>> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        response.getHeaderNames().forEach(name -> headers.put(name, List.copyOf(response.getHeaders(name))));
        headers.remove(HttpHeaders.CONTENT_TYPE);
        headers.remove(HttpHeaders.CONTENT_LENGTH);
        response.reset();
        response.setCharacterEncoding((String) null); // Undertow keeps it through a reset.
        response.setStatus(status);
        headers.forEach((name, values) -> {
            for (String value : values) {
                if (!response.getHeaders(name).contains(value)) {
                    response.addHeader(name, value);
                }
            }
        });
    }
}
