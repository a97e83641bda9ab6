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
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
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
import org.springframework.util.StringUtils;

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

    private static final Set<String> LISTS = Set.of("trusted-proxies", "exempt", "paths", "exclude-paths", "methods");
    private static final Set<String> EXPRESSIONS = Set.of("key", "cost", "condition", "plan", "max-from");
    private static final Pattern INDEX = Pattern.compile("\\d{1,9}");

    private final Map<String, Value> general = new HashMap<>();

    /** For each limit, by relaxed name: its spelling, and its values by setting. The first source to set one wins. */
    private final Map<String, String> spellings = new HashMap<>();

    private final Map<String, Map<String, Value>> values = new LinkedHashMap<>();

    private record Value(
            String setting, Object value, ConfigurationPropertySource source, ConfigurationPropertyName name) {

        /** This value, which came first. A list comes whole from one source, so it takes in that source's other items. */
        Value or(Value later) {
            if (value instanceof ListValue list
                    && later.value instanceof ListValue more
                    && source.equals(later.source)) {
                list.addAll(more);
            }
            return this;
        }
    }

    private PropertiesReader() {}

    static LimiterProperties read(Environment environment) {
        PropertiesReader reader = new PropertiesReader();
        List<ConfigurationPropertySource> sources = new ArrayList<>();
        for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
            sources.add(source.filter(name -> !LIMITS.equals(name) && !LIMITS.isAncestorOf(name)));
            if (source instanceof IterableConfigurationPropertySource listed) {
                listed.stream()
                        .filter(name -> ROOT.isAncestorOf(name) && !LIMITS.equals(name))
                        .forEach(name -> reader.take(source, name));
            }
        }
        sources.add(0, reader.inPlainForm(environment));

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
        if (property == null) {
            return;
        }
        List<String> path = IntStream.range(1, name.getNumberOfElements())
                .mapToObj(i -> name.getElement(i, Form.ORIGINAL))
                .toList();
        if (LIMITS.isAncestorOf(name)) {
            takeOfLimit(source, property, path);
            return;
        }
        String typed = Names.relaxed(String.join("", withoutIndex(path)));
        String setting = GENERAL.get(typed);
        if (setting != null) {
            valueOf(setting, source, property, path).ifPresent(value -> general.merge(setting, value, Value::or));
            return;
        }
        // Other LIMITER_ variables may feed placeholders, or be set by Kubernetes for a service of that name.
        boolean foreign =
                isVariables(source) && Spelling.closest(typed, GENERAL.values()).isEmpty();
        if (!foreign && !isEmpty(property)) {
            throw unknown(property, typed, GENERAL.values());
        }
    }

    private void takeOfLimit(ConfigurationPropertySource source, ConfigurationProperty property, List<String> path) {
        String separator = isVariables(source) ? "-" : ".";
        List<String> unindexed = withoutIndex(path);
        for (int split = 2; split < path.size(); split++) {
            boolean plan = Names.relaxed(path.get(split)).equals("plans") && split + 1 < path.size();
            String setting = plan
                    ? "plans[" + String.join(separator, path.subList(split + 1, path.size())) + "]"
                    : OF_LIMIT.get(Names.relaxed(String.join("", unindexed.subList(split, unindexed.size()))));
            if (setting != null && (plan || LISTS.contains(setting) || unindexed.size() == path.size())) {
                if (EXPRESSIONS.contains(setting) && isEmpty(property) && !isVariables(source)) {
                    throw new InvalidLimitException(
                            property.getName() + " is empty. In YAML, a # with no quotes starts a comment.",
                            "Quote the expression, as in " + setting + ": \"#principalName\", or remove the line.");
                }
                String limit = String.join(separator, path.subList(1, split));
                valueOf(setting, source, property, path).ifPresent(value -> put(limit, value));
                return;
            }
            if (setting != null || (path.get(split).equals("message") && isEmpty(property))) {
                throw new InvalidLimitException(
                        property.getName() + " is part of a list or a map, where one value belongs.",
                        "In YAML, quote a value that starts with [ or {.");
            }
        }
        if (!isEmpty(property)) {
            throw unknown(property, unindexed.getLast(), OF_LIMIT.values());
        }
    }

    /** An empty value sets nothing, except that it empties a list. */
    private static Optional<Value> valueOf(
            String setting, ConfigurationPropertySource source, ConfigurationProperty property, List<String> path) {
        Object value = property.getValue();
        if (LISTS.contains(setting)) {
            String last = path.getLast();
            value = new ListValue(
                    INDEX.matcher(last).matches() ? Integer.parseInt(last) : -1,
                    value instanceof Collection<?> items
                            ? StringUtils.collectionToCommaDelimitedString(items)
                            : value.toString());
        } else if (isEmpty(property)) {
            return Optional.empty();
        }
        return Optional.of(new Value(setting, value, source, property.getName()));
    }

    // A variable cannot spell a name, and the name is in the Redis key, so a file's spelling wins.
    private void put(String limit, Value value) {
        String relaxed = Names.relaxed(limit);
        if (!isVariables(value.source) || !spellings.containsKey(relaxed)) {
            spellings.put(relaxed, limit);
        }
        Value first = values.computeIfAbsent(relaxed, _ -> new LinkedHashMap<>())
                .merge(Names.relaxed(value.setting), value, Value::or);
        if (first.source.equals(value.source) && !LISTS.contains(value.setting) && !first.value.equals(value.value)) {
            throw new InvalidLimitException(
                    first.name + " and " + value.name + " set the same thing differently.",
                    "Names that differ only in letter case and punctuation are one name. Keep one.");
        }
    }

    private ConfigurationPropertySource inPlainForm(Environment environment) {
        MapConfigurationPropertySource plain = new MapConfigurationPropertySource();
        BiConsumer<String, Value> write = (parent, value) -> plain.put(
                parent + "." + value.setting,
                value.value instanceof ListValue list ? list.items(environment::resolvePlaceholders) : value.value);
        general.values().forEach(value -> write.accept(ROOT.toString(), value));
        values.forEach((limit, settings) ->
                settings.values().forEach(value -> write.accept(LIMITS + "[" + spellings.get(limit) + "]", value)));
        return plain;
    }

    private static List<String> withoutIndex(List<String> path) {
        return INDEX.matcher(path.getLast()).matches() ? path.subList(0, path.size() - 1) : path;
    }

    private static boolean isVariables(ConfigurationPropertySource source) {
        return source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource;
    }

    private static boolean isEmpty(ConfigurationProperty property) {
        return property.getValue().toString().isEmpty();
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
