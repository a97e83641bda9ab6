package io.limiter.autoconfigure;

import io.limiter.InvalidLimitException;
import io.limiter.limits.Durations;
import io.limiter.limits.Names;
import io.limiter.limits.Spelling;
import java.lang.reflect.RecordComponent;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.boot.context.properties.bind.PropertySourcesPlaceholdersResolver;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;
import org.springframework.boot.convert.ApplicationConversionService;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/**
 * Binds {@link LimiterProperties}, and lets no {@code limiter.*} property go unread.
 *
 * <p>Boot's binder alone would pass over {@code LIMITER_REFUSAL_CACHE_TTL}, {@code LIMITER_LIMITS_PER_BUYER_MAX} and {@code limits.api.search.max}, as it
 * cannot tell where one part of a name ends. Here the settings are known, so the name is what stands before one.
 */
final class PropertiesReader {

    private static final ConfigurationPropertyName ROOT = ConfigurationPropertyName.of("limiter");
    private static final ConfigurationPropertyName LIMITS = ROOT.append("limits");
    private static final Map<String, String> GENERAL = settingsOf(LimiterProperties.class);
    private static final Map<String, String> OF_LIMIT = settingsOf(LimiterProperties.Limit.class);

    /** A list comes whole from one source, which is best left to Boot. */
    private static final Set<String> BY_BOOT = Set.of("trustedproxies", "limits");

    private final Map<String, Object> general = new HashMap<>();

    /** For each limit, by relaxed name: its spelling, and its values by setting. The first source to set one wins. */
    private final Map<String, String> spellings = new HashMap<>();

    private final Map<String, Map<String, Value>> values = new LinkedHashMap<>();

    private record Value(
            String setting, Object value, ConfigurationPropertySource source, ConfigurationPropertyName name) {}

    private PropertiesReader() {}

    static LimiterProperties read(Environment environment) {
        PropertiesReader reader = new PropertiesReader();
        List<ConfigurationPropertySource> sources = new ArrayList<>();
        for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
            sources.add(source.filter(name -> !LIMITS.equals(name) && !LIMITS.isAncestorOf(name)));
            if (source instanceof IterableConfigurationPropertySource listed) {
                listed.stream().filter(ROOT::isAncestorOf).forEach(name -> reader.take(source, name));
            }
        }
        sources.add(0, reader.inPlainForm());

        ApplicationConversionService conversions = new ApplicationConversionService();
        conversions.addConverter(String.class, Duration.class, text -> Durations.parse(text, "duration"));
        conversions.addConverter(
                Integer.class, Duration.class, number -> Durations.parse(number.toString(), "duration"));
        try {
            return new Binder(sources, new PropertySourcesPlaceholdersResolver(environment), conversions)
                    .bindOrCreate(ROOT, Bindable.of(LimiterProperties.class), null);
        } catch (BindException e) {
            Throwable cause = NestedExceptionUtils.getMostSpecificCause(e);
            ConfigurationProperty property = e.getProperty();
            if (cause instanceof InvalidLimitException mistake) {
                throw e.getName().getNumberOfElements() > 1 && property != null
                        ? mistake.at(e.getName().toString())
                        : mistake;
            }
            Class<?> type = e.getTarget().getType().toClass();
            String wanted =
                    type.isEnum() ? "one of " + Arrays.toString(type.getEnumConstants()) : "a " + type.getSimpleName();
            throw new InvalidLimitException(
                    e.getName() + ": '" + (property == null ? "" : property.getValue()) + "' is not a valid value.",
                    "Use " + wanted + ".");
        }
    }

    private void take(ConfigurationPropertySource source, ConfigurationPropertyName name) {
        ConfigurationProperty property = source.getConfigurationProperty(name);
        boolean variable = source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource;
        List<String> path = IntStream.range(1, name.getNumberOfElements())
                .mapToObj(i -> name.getElement(i, Form.ORIGINAL))
                .toList();
        if (property == null || property.getValue().toString().isEmpty()) {
            return;
        }
        if (!LIMITS.isAncestorOf(name)) {
            String setting = Names.relaxed(
                    String.join("", name.isLastElementIndexed() ? path.subList(0, path.size() - 1) : path));
            // Other LIMITER_ variables may feed placeholders, or be set by Kubernetes for a service of that name.
            boolean foreign =
                    variable && Spelling.closest(setting, GENERAL.values()).isEmpty();
            if (!GENERAL.containsKey(setting) && !foreign) {
                throw unknown(property, setting, GENERAL.values());
            }
            if (GENERAL.containsKey(setting) && !BY_BOOT.contains(setting)) {
                general.putIfAbsent(ROOT + "." + GENERAL.get(setting), property.getValue());
            }
            return;
        }
        for (int split = 2; split < path.size(); split++) {
            boolean plan = Names.relaxed(path.get(split)).equals("plans") && split + 1 < path.size();
            String tail = String.join(variable ? "-" : ".", path.subList(plan ? split + 1 : split, path.size()));
            String setting = plan ? "plans[" + tail + "]" : OF_LIMIT.get(Names.relaxed(tail));
            if (setting != null) {
                put(
                        String.join(variable ? "-" : ".", path.subList(1, split)),
                        variable,
                        new Value(setting, property.getValue(), source, name));
                return;
            }
        }
        throw unknown(property, path.get(path.size() - 1), OF_LIMIT.values());
    }

    // A variable cannot spell a name, and the name is in the Redis key, so a file's spelling wins.
    private void put(String limit, boolean variable, Value value) {
        String relaxed = Names.relaxed(limit);
        if (!variable || !spellings.containsKey(relaxed)) {
            spellings.put(relaxed, limit);
        }
        Value first = values.computeIfAbsent(relaxed, key -> new LinkedHashMap<>())
                .putIfAbsent(Names.relaxed(value.setting), value);
        if (first != null && first.source.equals(value.source) && !first.value.equals(value.value)) {
            throw new InvalidLimitException(
                    first.name + " and " + value.name + " set the same thing differently.",
                    "Names that differ only in letter case and punctuation are one name. Keep one.");
        }
    }

    private ConfigurationPropertySource inPlainForm() {
        MapConfigurationPropertySource plain = new MapConfigurationPropertySource(general);
        values.forEach((limit, settings) -> settings.values()
                .forEach(value -> plain.put(LIMITS + "[" + spellings.get(limit) + "]." + value.setting, value.value)));
        return plain;
    }

    private static InvalidLimitException unknown(
            ConfigurationProperty property, String setting, Collection<String> known) {
        String origin = property.getOrigin() == null ? "" : " (" + property.getOrigin() + ")";
        return new InvalidLimitException(
                "There is no property " + property.getName() + origin + ".", Spelling.suggest(setting, known));
    }

    /** A record's settings in dashed form, by relaxed name. */
    private static Map<String, String> settingsOf(Class<?> type) {
        Map<String, String> settings = new LinkedHashMap<>();
        for (RecordComponent component : type.getRecordComponents()) {
            String name = DataObjectPropertyName.toDashedForm(component.getName());
            Collection<String> names = component.getType().isRecord()
                    ? settingsOf(component.getType()).values().stream()
                            .map(inner -> name + "." + inner)
                            .toList()
                    : List.of(name);
            names.forEach(setting -> settings.put(Names.relaxed(setting), setting));
        }
        return settings;
    }
}
