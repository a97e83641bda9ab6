package io.limiter.benchmarks;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** {@link HttpApp} in a JVM of its own. */
record HttpServer(Process process, int port) implements AutoCloseable {

    private static final HttpClient CLIENT =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    static HttpServer start(Redis redis, List<String> more) throws IOException {
        int port = Programs.freePort();
        List<String> arguments = new ArrayList<>(Ours.arguments(redis));
        arguments.addAll(List.of(
                "--server.port=" + port,
                "--server.address=" + Redis.HOST,
                "--limiter.limits.no-prefetch.prefetch=false"));
        arguments.addAll(more);
        Process process = Programs.background(Programs.java(HttpApp.class, arguments));
        Programs.await(() -> Programs.isListening(port) || !process.isAlive());
        Programs.check(process.isAlive(), "the application did not start: " + arguments);
        return new HttpServer(process, port);
    }

    String url(String path) {
        return "http://" + Redis.HOST + ":" + port + path;
    }

    CompletableFuture<HttpResponse<String>> get(String path) {
        return CLIENT.sendAsync(
                HttpRequest.newBuilder(URI.create(url(path))).build(), HttpResponse.BodyHandlers.ofString());
    }

    /** Puts so many path limits in force that match no endpoint. */
    void setPatterns(int count) {
        String inForce = get("/patterns?count=" + count).join().body();
        Programs.check(inForce.equals(Integer.toString(count)), "the patterns are not in force: " + inForce);
    }

    long runs() {
        return Long.parseLong(get("/runs").join().body());
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
