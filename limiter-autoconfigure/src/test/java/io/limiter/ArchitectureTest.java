package io.limiter;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.library.Architectures;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ArchitectureTest {

    private static final JavaClasses LIBRARY = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("io.limiter");

    private static final Map<String, String> MAY_USE = Map.ofEntries(
            Map.entry("root", ""),
            Map.entry("spi", "root"),
            Map.entry("limits", "root spi"),
            Map.entry("memory", "root spi"),
            Map.entry("engine", "root spi limits memory"),
            Map.entry("redis", "root spi limits redis.client"),
            Map.entry("redis.client", ""),
            Map.entry("expression", "root limits"),
            Map.entry("aop", "root limits engine expression"),
            Map.entry("web", "root limits engine expression"),
            Map.entry("observe", "root limits engine"),
            Map.entry("autoconfigure", "root spi limits memory engine redis redis.client expression aop web observe"));

    @Test
    void packagesUseOnlyWhatTheyMay() {
        Architectures.LayeredArchitecture layers = layeredArchitecture().consideringOnlyDependenciesInLayers();
        for (String name : MAY_USE.keySet()) {
            layers.layer(name)
                    .definedBy(
                            name.equals("root")
                                    ? "io.limiter"
                                    : "io.limiter." + name + (name.equals("web") ? ".." : ""));
        }
        MAY_USE.forEach((name, others) -> {
            if (others.isEmpty()) {
                layers.whereLayer(name).mayNotAccessAnyLayer();
            } else {
                layers.whereLayer(name).mayOnlyAccessLayers(others.split(" "));
            }
        });
        layers.ensureAllClassesAreContainedInArchitecture().check(LIBRARY);
    }

    @Test
    void theCoreKnowsNoMethodAndNoServlet() {
        noClasses()
                .that()
                .resideInAPackage("io.limiter.expression")
                .or()
                .resideInAPackage("io.limiter.engine")
                .should()
                .dependOnClassesThat()
                .haveNameMatching("java\\.lang\\.reflect\\.Method|jakarta\\.servlet\\..*")
                .check(LIBRARY);
    }

    @Test
    void thePublicApiNeedsNoOtherLibrary() {
        classes()
                .that()
                .resideInAnyPackage("io.limiter", "io.limiter.spi")
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage(
                        "io.limiter", "io.limiter.spi", "java..", "org.jspecify..", "org.springframework.core..")
                .check(LIBRARY);
    }
}
