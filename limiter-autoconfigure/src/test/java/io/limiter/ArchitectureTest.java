package io.limiter;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class ArchitectureTest {

    private static final JavaClasses LIBRARY = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("io.limiter");

    @Test
    void packagesUseOnlyWhatTheyMay() {
        layeredArchitecture()
                .consideringOnlyDependenciesInLayers()
                .layer("root")
                .definedBy("io.limiter")
                .layer("spi")
                .definedBy("io.limiter.spi")
                .layer("limits")
                .definedBy("io.limiter.limits")
                .layer("engine")
                .definedBy("io.limiter.engine")
                .layer("redis")
                .definedBy("io.limiter.redis")
                .layer("redis.client")
                .definedBy("io.limiter.redis.client")
                .layer("aop")
                .definedBy("io.limiter.aop")
                .layer("web")
                .definedBy("io.limiter.web..")
                .layer("observe")
                .definedBy("io.limiter.observe")
                .layer("autoconfigure")
                .definedBy("io.limiter.autoconfigure")
                .whereLayer("root")
                .mayNotAccessAnyLayer()
                .whereLayer("spi")
                .mayOnlyAccessLayers("root")
                .whereLayer("limits")
                .mayOnlyAccessLayers("root", "spi")
                .whereLayer("engine")
                .mayOnlyAccessLayers("root", "spi", "limits")
                .whereLayer("redis")
                .mayOnlyAccessLayers("root", "spi", "redis.client")
                .whereLayer("redis.client")
                .mayNotAccessAnyLayer()
                .whereLayer("aop")
                .mayOnlyAccessLayers("root", "limits", "engine")
                .whereLayer("web")
                .mayOnlyAccessLayers("root", "aop")
                .whereLayer("observe")
                .mayOnlyAccessLayers("root", "engine")
                .whereLayer("autoconfigure")
                .mayNotBeAccessedByAnyLayer()
                .ensureAllClassesAreContainedInArchitecture()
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
