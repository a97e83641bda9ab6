package io.limiter.benchmarks;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import javax.tools.ToolProvider;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.autoconfigure.data.redis.RedisAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;

/** How long a cold JVM takes to start an application of 50 beans with 20 methods each. */
final class Startup {

    private static final int BEANS = 50;
    private static final int METHODS = 20;
    private static final int ROUNDS = 3;

    private Startup() {}

    static Table measure(Redis redis) throws IOException, InterruptedException {
        Table table = new Table("Application", "Startup ms");
        for (int limited : List.of(-1, 1, BEANS * METHODS)) {
            List<String> arguments =
                    new ArrayList<>(List.of(compile(limited).toString(), Boolean.toString(limited >= 0)));
            arguments.addAll(Ours.arguments(redis));
            List<Long> millis = new ArrayList<>();
            while (millis.size() < ROUNDS) {
                millis.add(Long.valueOf(
                        Programs.find("STARTED (\\d+)", Programs.output(Programs.java(Startup.class, arguments)))));
            }
            Collections.sort(millis);
            table.add(
                    limited < 0
                            ? "Without the limiter, and never connected to Redis"
                            : String.format(Locale.ROOT, "%,d annotated", limited),
                    millis.get(ROUNDS / 2));
        }
        return table;
    }

    private static Path compile(int limited) throws IOException {
        StringBuilder source = new StringBuilder("public class Beans {");
        for (int i = 0; i < BEANS * METHODS; i++) {
            source.append(i % METHODS == 0 ? "public static class B" + i + " {" : "")
                    .append(i < limited ? "@io.limiter.RateLimited(key = \"#user\", max = 5, window = \"1m\")" : "")
                    .append(" public void m" + i + "(String user) {}")
                    .append(i % METHODS == METHODS - 1 ? "}" : "");
        }
        Path directory = Files.createTempDirectory(Path.of("benchmarks/target"), "beans");
        Path file = Files.writeString(directory.resolve("Beans.java"), source + "}");
        Programs.check(
                ToolProvider.getSystemJavaCompiler().run(null, null, null, "-parameters", "-proc:none", file.toString())
                        == 0,
                "no beans");
        return directory;
    }

    @ImportAutoConfiguration(RedisAutoConfiguration.class)
    static class Without {}

    public static void main(String[] arguments) throws IOException, ClassNotFoundException {
        long start = System.nanoTime();
        ClassLoader loader =
                new URLClassLoader(new URL[] {Path.of(arguments[0]).toUri().toURL()});
        Thread.currentThread().setContextClassLoader(loader);
        new SpringApplicationBuilder(Boolean.parseBoolean(arguments[1]) ? Ours.class : Without.class)
                .sources(loader.loadClass("Beans").getDeclaredClasses())
                .web(WebApplicationType.NONE)
                .run(arguments);
        System.out.println("STARTED " + TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start));
        System.exit(0);
    }
}
